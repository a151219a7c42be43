-- Takes up to `count` ready jobs, by priority. Returns their ids, data and attempts. Those that are past their
-- deadline expire instead.
local clock = require('include/clock')
local collections = require('include/collections')
local eight = require('include/eight')
local index = require('layout/index')
local keys = require('layout/keys')
local lines = require('layout/lines')
local meta = require('include/meta')
local policy = require('include/policy')

local function pop(count)
  local largest = tonumber(redis.call('HGET', keys.state, 'largest')) or collections.STEP_BYTES
  local ids, data = {}, {}
  for _, list in ipairs(lines.all()) do
    local want = count - #ids
    local fit = want * largest > collections.STEP_BYTES and eight.count_within_bytes(list, want) or want
    eight.pop(list, fit, ids, data)
    if fit < want or #ids == count then
      break
    end
  end
  return ids, data
end

local function without_expired(ids, data)
  local entries = meta.entries(ids)
  if not next(entries) then
    return ids, data
  end
  local live, live_data, expired = {}, {}, {}
  for i, id in ipairs(ids) do
    if entries[i] and (entries[i].deadline_ms or math.huge) <= clock.now then
      expired[#expired + 1] = id
    else
      live[#live + 1], live_data[#live + 1] = id, data[i]
    end
  end
  require('layout/withdraw').finish(expired, 'expired')
  return live, live_data
end

-- Every claimed or abandoned job has an entry, so only further ones could be of ready jobs.
local function no_ready_job_has_run()
  local accounted_for = redis.call('ZCARD', keys.claimed) + redis.call('ZCARD', keys.abandoned)
  return redis.call('HLEN', keys.attempts) == accounted_for
end

return function(count)
  local ids, data = pop(count)
  if #ids > 0 and redis.call('HEXISTS', keys.handlers, index.queue) == 0 then
    policy.store()
  end
  ids, data = without_expired(ids, data)
  lines.unmark_if_empty()
  return ids, data, eight.mark_claimed(ids, clock.stamp, #ids > 2 and no_ready_job_has_run())
end
