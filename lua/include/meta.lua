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

-- Empty if no job in the queue has an entry.
function meta.of(ids)
  return redis.call('EXISTS', keys.meta) == 1 and redis.call('HMGET', keys.meta, unpack(ids)) or {}
end

return meta
