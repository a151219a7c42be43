-- What scripts must know of a job. Only jobs that use such a feature have an entry.
local keys = require('layout/keys')

local meta = {}

function meta.load(id)
  return cjson.decode(redis.call('HGET', keys.meta, id) or '{}')
end

function meta.store(id, entry)
  if next(entry) then
    redis.call('HSET', keys.meta, id, cjson.encode(entry))
  else
    redis.call('HDEL', keys.meta, id)
  end
end

function meta.exist()
  return redis.call('EXISTS', keys.meta) == 1
end

-- Empty if no job in the queue has an entry.
function meta.of(ids)
  return meta.exist() and redis.call('HMGET', keys.meta, unpack(ids)) or {}
end

-- The entries that exist, by position.
function meta.entries(ids)
  local entries = {}
  for i, json in ipairs(#ids > 0 and meta.of(ids) or {}) do
    entries[i] = json and cjson.decode(json) or nil
  end
  return entries
end

return meta
