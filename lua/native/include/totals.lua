-- Counts a queue's jobs and bytes towards its tenant's quotas. A script that changes them ends with `commit`.
local keys = require('layout/keys')
local tenant = require('layout/tenant')

local totals = {}
local bytes = 0

function totals.add(count)
  bytes = bytes + count
end

-- Call it before the fields are deleted or overwritten.
function totals.subtract(hash, fields)
  local call = redis.call
  for i = 1, #fields do
    bytes = bytes - call('HSTRLEN', hash, fields[i])
  end
end

function totals.is_over_quota(more)
  local limit = tenant.settings.max_stored_bytes
  return limit and (tonumber(redis.call('HGET', keys.totals, 'stored_bytes')) or 0) + bytes + (more or 0) > limit
end

local function change_tenant(total, amount)
  if redis.call('HINCRBY', keys.totals, total, amount) == 0 then
    redis.call('HDEL', keys.totals, total)
  end
end

-- For bytes that are in no queue.
function totals.add_to_tenant(count)
  change_tenant('stored_bytes', count)
end

local function change(total, amount)
  if amount ~= 0 then
    redis.call('HINCRBY', keys.state, total, amount)
    change_tenant(total, amount)
  end
end

local function counted(total)
  return tonumber(redis.call('HGET', keys.state, total)) or 0
end

function totals.commit()
  change('queued', redis.call('HLEN', keys.data) - redis.call('ZCARD', keys.abandoned) - counted('queued'))
  change('stored_bytes', bytes)
  bytes = 0
end

-- Call it before the queue is deleted.
function totals.clear()
  change('queued', -counted('queued'))
  change('stored_bytes', -counted('stored_bytes'))
end

return totals
