-- A job's failed attempts, in one hash field: a line each, of a time stamp and JSON, oldest first.
local clock = require('include/clock')
local keys = require('layout/keys')
local totals = require('layout/totals')

local failures = {}

local KEEP = 10

function failures.add(hash, id, json)
  local lines = redis.call('HGET', hash, id) or ''
  totals.add(-#lines)
  local _, count = lines:gsub('\n', '')
  if count >= KEEP then
    lines = lines:sub(lines:find('\n', 1, true) + 1)
  end
  lines = lines .. clock.stamp .. json .. '\n'
  totals.add(#lines)
  redis.call('HSET', hash, id, lines)
end

function failures.last(id)
  local lines, start = redis.call('HGET', keys.failures, id) or '', 1
  for after in lines:sub(1, -2):gmatch('\n()') do
    start = after
  end
  return #lines > 0 and cjson.decode(lines:sub(start + #clock.stamp)) or nil
end

local function lease_expired(message)
  return function(hash, id, attempt, started_ms)
    local failure = { cause = 'lease-expired', message = message, attempt = attempt, started_ms = started_ms }
    failures.add(hash, id, cjson.encode(failure))
  end
end

failures.add_expired_lease =
  lease_expired('the lease ran out: the worker that held it was killed, frozen or cut off from Redis')
failures.add_expired_claim = lease_expired('a PHP runner claimed the job and did not acknowledge it in time')

return failures
