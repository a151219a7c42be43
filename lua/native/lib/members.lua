-- What became of batches' jobs. Each member of z-members is `BATCH KIND JOB JSON`, so one batch's failures, or its
-- results, are a range in order of job id.
local collections = require('lib/collections')
local keys = require('lib/keys')
local totals = require('native/lib/totals')

local members = {}

local MAX_RESULT_BYTES = 16 * 1024

local function add(member)
  totals.add_to_tenant(#member * redis.call('ZADD', keys.members, 0, member))
end

-- Removes up to `count` of those that begin with `prefix` and a space. Returns how many there were.
local function remove(prefix, count)
  local found = redis.call('ZRANGEBYLEX', keys.members, '[' .. prefix .. ' ', '(' .. prefix .. '!', 'LIMIT', 0, count)
  for _, member in ipairs(found) do
    redis.call('ZREM', keys.members, member)
    totals.add_to_tenant(-#member)
  end
  return #found
end

-- `result` is a field of JSON. A job that has returned nothing is not listed.
function members.add_result(batch_id, job_id, result)
  if result and result ~= '"result":""' then
    local is_kept = #result <= MAX_RESULT_BYTES and not totals.is_past_half(#result)
    add(batch_id .. ' result ' .. job_id .. ' {' .. (is_kept and result or '') .. '}')
  end
end

function members.add_failure(batch_id, job_id, state, failure)
  local json = cjson.encode({ state = state, cause = (failure or {}).cause, message = (failure or {}).message })
  add(batch_id .. ' failure ' .. job_id .. ' ' .. json)
end

-- Returns whether the batch had counted that job as failed.
function members.remove_failure(batch_id, job_id)
  return remove(batch_id .. ' failure ' .. job_id, 1) == 1
end

-- Removes about a step's worth of a batch's. Returns whether that was all.
function members.remove_some(batch_id)
  local count = collections.STEP_BYTES / MAX_RESULT_BYTES
  return remove(batch_id, count) < count
end

return members
