-- What is recorded about a job besides its data.
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local stored = require('lib/stored')
local totals = require('backend/totals')

local records = {}

-- The failures stay if `keep_failures` is set, to go when the kept result does.
function records.forget(ids, keep_failures)
  redis.call('HDEL', keys.attempts, unpack(ids))
  if meta.may_have(ids) then
    redis.call('HDEL', keys.meta, unpack(ids))
  end
  if not keep_failures and redis.call('EXISTS', keys.failures) == 1 then
    totals.subtract(keys.failures, ids)
    redis.call('HDEL', keys.failures, unpack(ids))
  end
end

-- Returns the new counts, or none if `are_first` says that each is 1.
function records.count_attempts(ids, are_first)
  local attempts = are_first and {} or redis.call('HMGET', keys.attempts, unpack(ids))
  local fields = {}
  for i = 1, #ids do
    local count = attempts[i] and tostring((stored.count(attempts[i]) or 0) + 1) or '1'
    fields[2 * i - 1] = ids[i]
    fields[2 * i] = count
    attempts[i] = not are_first and count or nil
  end
  redis.call('HSET', keys.attempts, unpack(fields))
  return attempts
end

function records.attempts(id)
  return stored.count(redis.call('HGET', keys.attempts, id)) or 0
end

function records.refund_attempt(id)
  if stored.increment(keys.attempts, id, -1) <= 0 then
    redis.call('HDEL', keys.attempts, id)
  end
end

return records
