-- Every move of a job goes through `place` or `finish`. Both take ids that the caller has taken out of
-- their old place, at most about 2,000 of them.
local clock = require('include/clock')
local index = require('native/include/index')
local keys = require('native/include/keys')
local policy = require('native/include/policy')

local jobs = {}

local function add_scored(key, ids, score)
  local entries = {}
  for i, id in ipairs(ids) do
    entries[2 * i - 1], entries[2 * i] = score, id
  end
  redis.call('ZADD', key, unpack(entries))
end

-- `place` is 'ready' (last in line), 'next' (first in line), 'delayed' (by `delay_ms`), 'claimed' or
-- 'abandoned'. The ids keep their order.
function jobs.place(ids, place, delay_ms)
  if #ids == 0 then
    return
  elseif place == 'ready' or (place == 'delayed' and delay_ms == 0) then
    redis.call('LPUSH', keys.unclaimed, unpack(ids))
    index.mark_ready()
  elseif place == 'next' then
    local reversed = {}
    for i, id in ipairs(ids) do
      reversed[#ids + 1 - i] = id
    end
    redis.call('RPUSH', keys.unclaimed, unpack(reversed))
    index.mark_ready()
  elseif place == 'delayed' then
    add_scored(keys.delayed, ids, clock.now + delay_ms)
    index.mark_due(clock.now + delay_ms)
  elseif place == 'claimed' then
    add_scored(keys.claimed, ids, clock.stamp)
  else
    add_scored(keys.abandoned, ids, clock.stamp)
    index.mark_due(clock.now + policy.keep_abandoned_ms)
  end
end

-- Deletes the jobs. Their failures stay if `keep_failures` is set, to go when the kept result does.
function jobs.finish(ids, keep_failures)
  if #ids == 0 then
    return
  end
  redis.call('HDEL', keys.data, unpack(ids))
  redis.call('HDEL', keys.attempts, unpack(ids))
  if redis.call('EXISTS', keys.meta) == 1 then
    redis.call('HDEL', keys.meta, unpack(ids))
  end
  if not keep_failures and redis.call('EXISTS', keys.failures) == 1 then
    redis.call('HDEL', keys.failures, unpack(ids))
  end
end

return jobs
