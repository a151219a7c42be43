-- Every move of a job but its claim goes through `place` or `finish`. Both take ids that the caller takes
-- out of their old place. The other layouts' `jobs` have the same functions, with these contracts.
local clock = require('include/clock')
local collections = require('include/collections')
local index = require('layout/index')
local keys = require('layout/keys')
local policy = require('include/policy')
local records = require('include/records')
local totals = require('layout/totals')

local jobs = {}

-- A time as it is scored in z-abandoned.
function jobs.score(ms)
  return ms
end

-- `place` is 'ready' (last in line), 'next' (first in line), 'delayed' (by `delay_ms`) or 'abandoned'.
-- The ids keep their order.
function jobs.place(ids, place, delay_ms)
  if #ids == 0 then
    return
  elseif place == 'ready' then
    redis.call('LPUSH', keys.unclaimed, unpack(ids))
    index.mark_ready()
  elseif place == 'next' then
    redis.call('RPUSH', keys.unclaimed, unpack(collections.reversed(ids)))
    index.mark_ready()
  elseif place == 'delayed' then
    collections.add_scored(keys.delayed, ids, clock.now + delay_ms)
    index.mark_due(clock.now + delay_ms)
  else
    collections.add_scored(keys.abandoned, ids, clock.stamp)
    index.mark_due(clock.now + policy.keep_abandoned_ms)
  end
end

-- Makes jobs that were abandoned ready.
function jobs.revive(ids)
  jobs.place(ids, 'ready')
end

-- Deletes the jobs. Their failures stay if `keep_failures` is set.
function jobs.finish(ids, keep_failures)
  if #ids > 0 then
    totals.subtract(keys.data, ids)
    redis.call('HDEL', keys.data, unpack(ids))
    records.forget(ids, keep_failures)
  end
end

-- Those of a lease's ids that are still its own, also if it `has_ended`. Here nobody else can take one.
function jobs.held(_token, ids, _has_ended)
  return ids
end

-- Shows a renewal to others who work the queue. Here there are none.
function jobs.extend(_ids, _token, _lease_ms) end

function jobs.claimed_at(id)
  return tonumber(redis.call('ZSCORE', keys.claimed, id))
end

function jobs.unclaim(ids)
  redis.call('ZREM', keys.claimed, unpack(ids))
end

return jobs
