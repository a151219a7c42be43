-- As shared/jobs/count.lua, with few modules, because `status` calls it for every queue. A follow-up
-- that its queue has not taken yet counts as waiting.
--
-- Reply: that of shared/jobs/count.lua, then how long the oldest ready job has waited, in ms (or nil),
--        and how many of the waiting are runs that only a signal or a child can wake
local args = require('lib/args')
local clock = require('lib/clock')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')

local ready = 0
local oldest = math.huge
for _, list in ipairs({ keys.high, keys.unclaimed, keys.low }) do
  local length = redis.call('LLEN', list)
  if length > 0 then
    local id = redis.call('LINDEX', list, -1)
    local since = meta.load(id).ready_ms
      or tonumber((redis.call('HGET', keys.data, id) or ''):sub(1, #clock.stamp))
    ready = ready + length
    oldest = math.min(oldest, since or oldest)
  end
end

local queue = args.settings.queue
local follow_ups = redis.call('ZLEXCOUNT', keys.outbox, '[' .. queue .. ' ', '(' .. queue .. '!')
local runs = redis.call('ZCARD', keys.awaiting)
local may_wake = runs > 0 and (redis.call('ZRANGEBYSCORE', keys.awaiting, '-inf', '(+inf', 'LIMIT', 0, 1)[1]
  or redis.call('ZLEXCOUNT', keys.outbox, '[>' .. queue .. ' ', '(>' .. queue .. '!') > 0)
return {
  ready,
  redis.call('ZCARD', keys.delayed),
  redis.call('ZCARD', keys.claimed),
  redis.call('ZCARD', keys.abandoned),
  0,
  redis.call('ZCARD', keys.waiting) + follow_ups + runs,
  tonumber(redis.call('HGET', keys.queue_info, 'done')) or 0,
  oldest < math.huge and math.max(clock.now - oldest, 0),
  may_wake and 0 or runs,
}
