-- Takes ready jobs under a new lease. A token that already holds jobs gets the same ones again.
--
-- Returns {ids, records, attempts, metas}; metas is empty when no job in the queue has one.
local index = require('native/include/index')
local jobs = require('native/include/jobs')
local keys = require('native/include/keys')
local leases = require('native/include/leases')
local policy = require('native/include/policy')

-- A claim ends with the job that takes it past this.
local MAX_BYTES = 8 * 1024 * 1024

-- Redis searches a small hash or sorted set linearly, until it has held one entry over 64 bytes.
local LONG_ENTRY = string.rep('-', 65)
local LINEAR_UP_TO = 16

local function count_within_bytes(count)
  local largest = tonumber(redis.call('HGET', keys.state, 'largest')) or MAX_BYTES
  if count * largest <= MAX_BYTES then
    return count
  end
  local next_ids, bytes = redis.call('LRANGE', keys.unclaimed, -count, -1), 0
  for taken = 1, #next_ids do
    bytes = bytes + redis.call('HSTRLEN', keys.data, next_ids[#next_ids + 1 - taken])
    if bytes >= MAX_BYTES then
      return taken
    end
  end
  return count
end

-- An id without data can only come from damage. Dropping it keeps the queue moving.
local function pop(count)
  local popped = redis.call('RPOP', keys.unclaimed, count_within_bytes(count))
  local ids, records, found = {}, {}, 0
  if popped then
    for i, record in ipairs(redis.call('HMGET', keys.data, unpack(popped))) do
      if record then
        found = found + 1
        ids[found], records[found] = popped[i], record
      end
    end
  end
  if redis.call('EXISTS', keys.unclaimed) == 0 then
    redis.call('SREM', keys.ready, index.queue)
  end
  return ids, records
end

local function free_sha1s(ids)
  if redis.call('EXISTS', keys.sha1_by_id) == 0 then
    return
  end
  for i, sha1 in ipairs(redis.call('HMGET', keys.sha1_by_id, unpack(ids))) do
    if sha1 then
      redis.call('HDEL', keys.id_by_sha1, sha1)
      redis.call('HDEL', keys.sha1_by_id, ids[i])
    end
  end
end

local function count_attempts(ids)
  local attempts, fields = redis.call('HMGET', keys.attempts, unpack(ids)), {}
  for i, id in ipairs(ids) do
    attempts[i] = attempts[i] and tostring(attempts[i] + 1) or '1'
    fields[2 * i - 1], fields[2 * i] = id, attempts[i]
  end
  redis.call('HSET', keys.attempts, unpack(fields))
  return attempts
end

local function take(ids)
  local is_large = #ids > LINEAR_UP_TO
  if is_large then
    redis.call('HSET', keys.attempts, LONG_ENTRY, 0)
    redis.call('ZADD', keys.claimed, 0, LONG_ENTRY)
  end
  free_sha1s(ids)
  jobs.place(ids, 'claimed')
  local attempts = count_attempts(ids)
  if is_large then
    redis.call('HDEL', keys.attempts, LONG_ENTRY)
    redis.call('ZREM', keys.claimed, LONG_ENTRY)
  end
  return attempts
end

return function(token, count, lease_ms)
  local ids, records, attempts = leases.ids(token)
  if #ids > 0 then
    records = redis.call('HMGET', keys.data, unpack(ids))
    attempts = redis.call('HMGET', keys.attempts, unpack(ids))
  elseif count > 0 then
    ids, records = pop(count)
    if #ids > 0 then
      attempts = take(ids)
      leases.set_ids(token, ids)
      if redis.call('HEXISTS', keys.handlers, index.queue) == 0 then
        policy.store()
      end
    end
  end
  if #ids == 0 then
    return { {}, {}, {}, {} }
  end
  leases.extend(token, lease_ms)
  local has_metas = redis.call('EXISTS', keys.meta) == 1
  return { ids, records, attempts, has_metas and redis.call('HMGET', keys.meta, unpack(ids)) or {} }
end
