-- A job's failed attempts, in one hash field: a line each, of a time stamp and JSON, oldest first.
local clock = require('include/clock')

local failures = {}

local KEEP = 10

function failures.add(hash, id, json)
  local lines = redis.call('HGET', hash, id) or ''
  local _, count = lines:gsub('\n', '')
  if count >= KEEP then
    lines = lines:sub(lines:find('\n', 1, true) + 1)
  end
  redis.call('HSET', hash, id, lines .. clock.stamp .. json .. '\n')
end

function failures.add_expired_lease(hash, id, attempt, started_ms)
  failures.add(hash, id, cjson.encode({
    cause = 'lease-expired',
    message = 'the lease ran out: the worker that held it was killed, frozen or cut off from Redis',
    attempt = attempt,
    started_ms = started_ms,
  }))
end

return failures
