-- A tenant's batches. Each is JSON: total, succeeded, failed, sealed, created_ms, finished_ms, queues (a set),
-- trace (that of its first job with one), on_success, and follow_up, which becomes followed_up
-- if a retry opens the batch again.
local clock = require('lib/clock')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local keys = require('lib/keys')
local members = require('native/lib/members')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')

local batches = { MAX = 10000 }

local KEEP_MS = 7 * 24 * 3600 * 1000

local FIELDS = {
  total = 'number', succeeded = 'number', failed = 'number', sealed = 'boolean', created_ms = 'number',
  finished_ms = 'number', queues = 'table', follow_up = stored.is_follow_up, on_success = stored.is_follow_up,
  trace = 'string',
}

-- A damaged batch counts as none, and is left as it is.
function batches.load(id)
  local batch, damage = stored.record(redis.call('HGET', keys.batches, id), FIELDS)
  return not damage and batch.total and batch.succeeded and batch.failed and batch or false
end

local function finish(id, batch)
  local fields = ('"batch":"%s","total":%d,"succeeded":%d,"failed":%d')
    :format(id, batch.total, batch.succeeded, batch.failed)
  batch.finished_ms = clock.now
  redis.call('ZADD', keys.batch_ends, clock.now, id)
  tenant.mark_due(clock.now + KEEP_MS)
  if batch.follow_up then
    follow_ups.post(batch.follow_up, id, fields, batch.trace)
  end
  if batch.on_success and batch.failed == 0 then
    follow_ups.post(batch.on_success, id .. 's', fields, batch.trace)
  end
end

-- It finishes here if it is sealed and all its jobs have ended. Only a retry can open it after that.
local function store(id, batch)
  if batch.sealed and not batch.finished_ms and batch.succeeded + batch.failed == batch.total then
    finish(id, batch)
  end
  redis.call('HSET', keys.batches, id, cjson.encode(batch))
end

-- For a finished batch. Its score of 0 has housekeeping remove its members.
function batches.delete(id)
  redis.call('HDEL', keys.batches, id)
  redis.call('ZADD', keys.batch_ends, 0, id)
  tenant.mark_due(clock.now)
end

local function finished_longest_ago(count)
  return redis.call('ZRANGEBYSCORE', keys.batch_ends, '(0', '+inf', 'LIMIT', 0, count)
end

function batches.has_room(count)
  local surplus = redis.call('HLEN', keys.batches) + count - batches.MAX
  return surplus <= 0 or #finished_longest_ago(surplus) == surplus
end

-- `batch` has its follow-ups. At the limit, it takes the place of the one that finished longest ago.
function batches.create(id, batch)
  if redis.call('HLEN', keys.batches) >= batches.MAX then
    batches.delete(finished_longest_ago(1)[1])
  end
  batch.total = 0
  batch.succeeded = 0
  batch.failed = 0
  batch.created_ms = clock.now
  batch.queues = {}
  store(id, batch)
end

function batches.seal(id)
  local batch = batches.load(id)
  if batch then
    batch.sealed = true
    store(id, batch)
  end
end

-- One step of removing those that finished a week ago. Returns when the next is due.
function batches.prune()
  for _ = 1, 8 do
    local id = redis.call('ZRANGEBYSCORE', keys.batch_ends, '-inf', clock.now - KEEP_MS, 'LIMIT', 0, 1)[1]
    if id then
      redis.call('HDEL', keys.batches, id)
      if members.remove_some(id) then
        redis.call('ZREM', keys.batch_ends, id)
      end
    end
  end
  return (tonumber(redis.call('ZRANGE', keys.batch_ends, 0, 0, 'WITHSCORES')[2]) or math.huge) + KEEP_MS
end

-- Gathers what happens to jobs of this queue, so that each batch is written once.
function batches.tally()
  local changed = {}
  local tally = {}

  local function load(id)
    changed[id] = changed[id] or batches.load(id)
    return changed[id]
  end

  function tally.join(id, trace)
    local batch = load(id)
    if batch then
      batch.trace = batch.trace or trace
      batch.total = batch.total + 1
      -- A batch of release 0.1.0 has no such set, and a part of one would mislead.
      if batch.queues then
        batch.queues[index.queue] = true
      end
    end
  end

  -- `result` is a field of JSON.
  function tally.succeed(id, job_id, result)
    local batch = load(id)
    if batch then
      batch.succeeded = batch.succeeded + 1
      if batch.follow_up or batch.followed_up or batch.on_success then
        members.add_result(id, index.job_id(job_id), result)
      end
    end
  end

  function tally.fail(id, job_id, state, failure)
    local batch = load(id)
    if batch then
      batch.failed = batch.failed + 1
      members.add_failure(id, index.job_id(job_id), state, failure)
    end
  end

  -- For a job that is retried. Returns whether the batch waits for it again.
  function tally.rejoin(id, job_id)
    local batch = load(id)
    if not batch or not members.remove_failure(id, index.job_id(job_id)) then
      return false
    end
    batch.failed = batch.failed - 1
    if batch.finished_ms then
      redis.call('ZREM', keys.batch_ends, id)
      batch.finished_ms = nil
      batch.followed_up = batch.followed_up or batch.follow_up
      batch.follow_up = nil
    end
    return true
  end

  function tally.store()
    for id, batch in pairs(changed) do
      if batch then
        store(id, batch)
      end
    end
  end

  return tally
end

return batches
