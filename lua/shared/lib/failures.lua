-- A job's failed attempts, in one hash field: a line each, of a time stamp and JSON, oldest first.
local clock = require('lib/clock')
local keys = require('lib/keys')
local stored = require('lib/stored')
local totals = require('backend/totals')

local failures = {}

local KEEP = 10
local SHORT_MESSAGE_BYTES = 200

-- Keeps the cause, and the start of the message up to a whole character.
local function shortened(json)
  local failure = cjson.decode(json)
  if #failure.message > SHORT_MESSAGE_BYTES then
    failure.message = failure.message:sub(1, SHORT_MESSAGE_BYTES):gsub('[\192-\255][\128-\191]*$', '')
  end
  failure.backtrace = nil
  failure.log = 'jobcell: the tenant is past its quota `max_stored_bytes`, so no more is kept'
  return cjson.encode(failure)
end

function failures.add(id, json)
  local lines = redis.call('HGET', keys.failures, id) or ''
  totals.add(-#lines)
  local _, count = lines:gsub('\n', '')
  if totals.is_past_margin(#lines + #json) then
    lines = ''
    json = shortened(json)
  elseif count >= KEEP then
    lines = lines:sub(lines:find('\n', 1, true) + 1)
  end
  lines = lines .. clock.stamp .. json .. '\n'
  totals.add(#lines)
  redis.call('HSET', keys.failures, id, lines)
end

function failures.last(id)
  local lines = redis.call('HGET', keys.failures, id) or ''
  local start = 1
  for after in lines:sub(1, -2):gmatch('\n()') do
    start = after
  end
  local failure = stored.record(lines:sub(start + #clock.stamp), { cause = 'string', message = 'string' })
  return failure.cause and failure or nil
end

local BEFORE_A_STATUS = 'answered code error got http response responded returned status with'

-- Whether a number reads as an HTTP error's status, as in `status: 503` or `404 Not Found`, and not as an id.
local function is_status(text, at, word)
  if not word:find('^[45]%d%d$') then
    return false
  end
  local before = text:sub(1, at - 1):lower():match('(%a+)%A*$')
  return not before
    or text:find('^ %u', at + #word) ~= nil
    or (' ' .. BEFORE_A_STATUS .. ' '):find(' ' .. before .. ' ', 1, true) ~= nil
end

-- What messages that differ only in ids and numbers have in common. An HTTP error's status stays.
function failures.pattern(message)
  local start = (message or ''):sub(1, SHORT_MESSAGE_BYTES):match('^[^\n]*')
  return (start:gsub('()(%w+)', function(at, word)
    return word:find('%d') and not is_status(start, at, word) and '#'
  end))
end

local function lease_expired(message)
  return function(id, attempt, started_ms)
    local failure = { cause = 'lease-expired', message = message, attempt = attempt }
    failure.started_ms = started_ms and math.abs(started_ms) <= clock.now and math.floor(started_ms) or nil
    failures.add(id, cjson.encode(failure))
  end
end

failures.add_expired_lease =
  lease_expired('the lease ran out: the worker that held it was killed, frozen or cut off from Redis')
failures.add_expired_claim = lease_expired('a PHP runner claimed the job and did not acknowledge it in time')

return failures
