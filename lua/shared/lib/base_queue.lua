-- The structures of MediaWiki's JobQueueRedis, which the native backend builds on.
local collections = require('lib/collections')
local keys = require('lib/keys')
local records = require('shared/lib/records')

local base_queue = {}

-- Redis searches a small hash or sorted set linearly, until it has held one entry over 64 bytes.
local LONG_ENTRY = string.rep('-', 65)
local LINEAR_UP_TO = 16

-- Returns the sizes of those of a list's next `count` jobs that a claim with `room` bytes left can take, and its room
-- after that.
function base_queue.sizes_within(list, count, room)
  local sizes = {}
  for i, id in ipairs(collections.from_the_right(list, 0, count - 1)) do
    sizes[i] = redis.call('HSTRLEN', keys.data, id)
    room = room - sizes[i]
    if room <= 0 then
      break
    end
  end
  return sizes, room
end

-- Returns {id, its SHA-1, ...} for the jobs that had one, added to `freed` if that is given.
function base_queue.free_sha1s(ids, freed)
  freed = freed or {}
  if redis.call('EXISTS', keys.sha1_by_id) == 0 then
    return freed
  end
  for i, sha1 in ipairs(redis.call('HMGET', keys.sha1_by_id, unpack(ids))) do
    if sha1 then
      redis.call('HDEL', keys.id_by_sha1, sha1)
      redis.call('HDEL', keys.sha1_by_id, ids[i])
      table.insert(freed, ids[i])
      table.insert(freed, sha1)
    end
  end
  return freed
end

-- Returns an empty record of jobs that `pop` has taken. `sha1s` is as `free_sha1s` returns it. An id without
-- data can only come from damage.
function base_queue.none_popped()
  return { ids = {}, data = {}, sha1s = {}, without_data = {} }
end

-- Adds a list's next jobs to `popped`. With `sizes`, those stand in for their data.
function base_queue.pop(list, count, popped, sizes)
  local taken = redis.call('RPOP', list, count)
  if not taken then
    return
  end
  base_queue.free_sha1s(taken, popped.sha1s)
  local ids = popped.ids
  local data = popped.data
  local found = #popped.ids
  local records_of_taken = sizes or redis.call('HMGET', keys.data, unpack(taken))
  for i = 1, #taken do
    if records_of_taken[i] and records_of_taken[i] ~= 0 then
      found = found + 1
      ids[found] = taken[i]
      data[found] = records_of_taken[i]
    else
      table.insert(popped.without_data, taken[i])
    end
  end
end

-- Puts jobs into z-claimed with that score. Returns their attempts, as `records.count_attempts` does.
function base_queue.mark_claimed(ids, score, are_first)
  if #ids == 0 then
    return {}
  end
  local is_large = #ids > LINEAR_UP_TO
  if is_large then
    redis.call('HSET', keys.attempts, LONG_ENTRY, 0)
    redis.call('ZADD', keys.claimed, 0, LONG_ENTRY)
  end
  collections.add_scored(keys.claimed, ids, score)
  local attempts = records.count_attempts(ids, are_first)
  if is_large then
    redis.call('HDEL', keys.attempts, LONG_ENTRY)
    redis.call('ZREM', keys.claimed, LONG_ENTRY)
  end
  return attempts
end

-- Makes `id` the job that stands for `sha1`, or returns the one that does already.
function base_queue.register_unless_duplicate(id, sha1)
  local waiting_id = redis.call('HGET', keys.id_by_sha1, sha1)
  if not waiting_id then
    redis.call('HSET', keys.id_by_sha1, sha1, id)
    redis.call('HSET', keys.sha1_by_id, id, sha1)
  end
  return waiting_id
end

-- The backend's `lookup`. A score is a time in units of `ms_per_score`.
function base_queue.lookup(ms_per_score)
  local lookup = {}

  function lookup.list(place, first, last)
    return place == 'ready' and collections.from_the_right(keys.unclaimed, first, last)
      or redis.call('ZRANGE', keys[place], first, last)
  end

  -- Returns a stored job's place, its time there, and its data.
  function lookup.locate(id)
    local record = redis.call('HGET', keys.data, id)
    for _, place in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
      local score = redis.call('ZSCORE', keys[place], id)
      if score then
        return place, math.floor(score * ms_per_score + 0.5), record
      end
    end
    return 'ready', false, record
  end

  function lookup.is_pending(id)
    return redis.call('HEXISTS', keys.data, id) == 1 and not redis.call('ZSCORE', keys.abandoned, id)
  end

  function lookup.count()
    local sizes = { redis.call('LLEN', keys.unclaimed) }
    for i, place in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
      sizes[i + 1] = redis.call('ZCARD', keys[place])
    end
    return unpack(sizes)
  end

  return lookup
end

return base_queue
