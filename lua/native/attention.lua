-- Reads a page of a partition's index.
--
-- ARGV: cursor
-- Reply: {next cursor, queues with ready jobs and a handler, queues whose housekeeping is due,
--         schedules that are due, ms until the next queue or schedule is (nil if none will be), now}
local args = require('include/args')
local clock = require('include/clock')
local handler_of = require('layout/handler_of')
local keys = require('layout/keys')

local STEP = 500

if redis.call('EXISTS', keys.ready, keys.due, keys.ticks) == 0 then
  return { '0', {}, {}, {}, false, clock.now }
end

local cursor, queues = unpack(redis.call('SSCAN', keys.ready, args.text(), 'COUNT', STEP))
local ready = {}
for _, queue in ipairs(queues) do
  if handler_of(queue) then
    ready[#ready + 1] = queue
  end
end

local function due_in(key)
  local due = redis.call('ZRANGEBYSCORE', key, '-inf', clock.now, 'LIMIT', 0, STEP)
  return due, tonumber(redis.call('ZRANGE', key, #due, #due, 'WITHSCORES')[2]) or math.huge
end
local due, next_due = due_in(keys.due)
local ticks, next_tick = due_in(keys.ticks)
next_due = math.min(next_due, next_tick)
return { cursor, ready, due, ticks, next_due < math.huge and math.max(next_due - clock.now, 0), clock.now }
