-- Every move of a job but its claim goes through `move` or `finish`. Both take ids that the caller takes
-- out of their old place. The other backends' `jobs` have the same functions, with these contracts.
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('native/lib/index')
local job_files = require('native/lib/job_files')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local ready_lists = require('native/lib/ready_lists')
local records = require('shared/lib/records')
local totals = require('native/lib/totals')

local jobs = {}

-- `place` is 'ready' (last in line), 'next' (first in line), 'delayed' (by `delay_ms`) or 'abandoned'.
-- The ids keep their order.
function jobs.move(ids, place, delay_ms)
  if #ids == 0 then
    return
  elseif place == 'ready' or place == 'next' then
    ready_lists.add(ids, place == 'next')
  elseif place == 'delayed' then
    for _, id in ipairs(ids) do
      local entry = meta.load(id)
      ready_lists.add_at(id, clock.now + delay_ms, entry)
      if entry.deadline_ms then
        meta.store(id, entry)
      end
    end
  else
    collections.add_scored(keys.abandoned, ids, clock.stamp)
    index.mark_due(clock.now + policy.keep_abandoned_ms)
    require('native/lib/dependents').release(ids, function() return 'abandoned' end)
    require('native/lib/on_abandoned')(ids)
  end
end

-- Makes jobs that were abandoned ready or, with an order key, last in its line.
function jobs.revive(ids)
  local entries = meta.entries(ids)
  if not next(entries) then
    return ready_lists.add(ids)
  end
  require('native/lib/dependents').rejoin(ids, entries)
  for i, id in ipairs(ids) do
    local entry = entries[i] or {}
    entry.ready_ms = clock.now
    if entry.order then
      require('native/lib/order').join(id, entry)
    else
      ready_lists.admit(id, nil, entry)
    end
    meta.store(id, entry)
  end
end

-- Its journal may have gone already, with an older result.
local function has_run(jsons)
  for _, json in ipairs(jsons) do
    if json and json:find('"version":', 1, true) then
      return true
    end
  end
end

-- Deletes the jobs. Their failures and journals stay if `keep_failures` is set. `state_of` is as for
-- `dependents.release`; abandoned jobs, which hold nothing, need none. `bytes` is the size of their data, if known.
function jobs.finish(ids, keep_failures, state_of, bytes)
  if #ids > 0 then
    local jsons = meta.of(ids)
    if state_of and #jsons > 0 then
      require('native/lib/dependents').release(ids, state_of)
    end
    if redis.call('EXISTS', keys.steps) == 1 or has_run(jsons) then
      require('native/lib/runs/finish')(ids, keep_failures, state_of)
    end
    for _, json in ipairs(jsons) do
      totals.add(-meta.counted_bytes(json or ''))
    end
    if bytes then
      totals.add(-bytes)
    else
      totals.subtract(keys.data, ids)
    end
    redis.call('HDEL', keys.data, unpack(ids))
    records.forget(ids, keep_failures)
    job_files.release(ids, '', state_of)
    local is_unused = redis.call('EXISTS', keys.data) == 0 and not index.handler()
    -- Housekeeping retires the queue. The claims that count towards a rate stay until their lease would have ended.
    if is_unused and redis.call('HEXISTS', keys.queue_info, 'claims') == 0 then
      index.mark_due(clock.now)
    end
  end
end

-- So `held` need not be asked.
jobs.are_always_held = true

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
