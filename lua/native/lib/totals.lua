-- Counts a queue's jobs and bytes towards its tenant's quotas. A script that changes them ends with `commit`.
local keys = require('lib/keys')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')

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

local function passes(share, more)
  local limit = tenant.settings.max_stored_bytes
  local used = limit and stored.integer(redis.call('HGET', keys.totals, 'stored_bytes')) or 0
  return limit and used + bytes + (more or 0) > limit * share
end

-- Whether the tenant would be over its quota of bytes with `more` of them.
function totals.is_over_quota(more)
  return passes(1, more)
end

-- What is only kept for convenience stops here, so that it leaves room for jobs.
function totals.is_past_half(more)
  return passes(0.5, more)
end

-- What accepted jobs leave behind may pass the quota by a tenth, so that a full tenant still gets its results.
function totals.is_past_margin(more)
  return passes(1.1, more)
end

function totals.change_tenant(total, amount)
  if stored.increment(keys.totals, total, amount) == 0 then
    redis.call('HDEL', keys.totals, total)
  end
end

-- For bytes that are in no queue.
function totals.add_to_tenant(count)
  totals.change_tenant('stored_bytes', count)
end

local function change(total, amount)
  if amount ~= 0 then
    stored.increment(keys.queue_info, total, amount)
    totals.change_tenant(total, amount)
  end
end

local function counted(total)
  return stored.integer(redis.call('HGET', keys.queue_info, total)) or 0
end

function totals.has_counted_type()
  return counted('types') == 1
end

-- A type counts from its first job until its queue is retired or deleted.
function totals.count_type()
  change('types', 1 - counted('types'))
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
  change('types', -counted('types'))
end

return totals
