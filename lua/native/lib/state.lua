-- A tenant's key-value state. h-values has the values, z-values their keys in order, and z-expiries those that expire.
--
-- ARGV of changes: count, and for each write: key, 'set' | 'delete' | 'add', value
--                  count, and for each expiry: key, ms
local args = require('lib/args')
local clock = require('lib/clock')
local collections = require('lib/collections')
local keys = require('lib/keys')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

local state = {}

-- Lua's numbers are exact below this.
local COUNTER_LIMIT = 2 ^ 53

local any_expires = redis.call('EXISTS', keys.state_expiries) == 1

function state.read_changes()
  local writes = args.list(function() return { key = args.text(), operation = args.text(), value = args.text() } end)
  local expiries = args.list(function() return { key = args.text(), after_ms = args.number() } end)
  return { writes = writes, expiries = expiries }
end

function state.expires_at(key)
  return any_expires and tonumber(redis.call('ZSCORE', keys.state_expiries, key)) or false
end

-- Housekeeping may not have removed it yet.
local function has_expired(key)
  return (state.expires_at(key) or math.huge) <= clock.now
end

function state.get(key)
  return not has_expired(key) and redis.call('HGET', keys.handler_state, key)
end

local function stored_bytes(key)
  return redis.call('HEXISTS', keys.handler_state, key) * #key + redis.call('HSTRLEN', keys.handler_state, key)
end

-- Gives each write its `result` (false: none), and the changes their `growth` in bytes.
-- Returns why that cannot be done, if it cannot.
function state.resolve(changes)
  changes.growth = 0
  for _, write in ipairs(changes.writes) do
    write.result = write.operation == 'set' and write.value
    if write.operation == 'add' then
      local old = state.get(write.key) or '0'
      local sum = old:find('^-?%d+$') and math.abs(old) < COUNTER_LIMIT and old + write.value
      if not sum or math.abs(sum) >= COUNTER_LIMIT then
        return 'the state "' .. write.key .. '" is not a counter, or has overflowed'
      end
      write.result = string.format('%.0f', sum)
    end
    changes.growth = changes.growth + (write.result and #write.key + #write.result or 0) - stored_bytes(write.key)
  end
end

-- For changes that have been resolved.
function state.store(changes)
  for _, write in ipairs(changes.writes) do
    if write.result then
      if redis.call('HSET', keys.handler_state, write.key, write.result) == 1 then
        redis.call('ZADD', keys.state_keys, 0, write.key)
      end
    else
      redis.call('HDEL', keys.handler_state, write.key)
      redis.call('ZREM', keys.state_keys, write.key)
    end
    if any_expires and (write.operation ~= 'add' or has_expired(write.key)) then
      redis.call('ZREM', keys.state_expiries, write.key)
    end
  end
  for _, expiry in ipairs(changes.expiries) do
    if not has_expired(expiry.key) and redis.call('HEXISTS', keys.handler_state, expiry.key) == 1 then
      redis.call('ZADD', keys.state_expiries, clock.now + expiry.after_ms, expiry.key)
      tenant.mark_due(clock.now + expiry.after_ms)
      any_expires = true
    end
  end
  if changes.growth ~= 0 then
    totals.change_tenant('state_bytes', changes.growth)
  end
end

-- One step of removing the keys that have expired. Returns when the next is due.
function state.prune()
  local changes = { writes = {}, expiries = {} }
  for i, key in ipairs(collections.scored_up_to(keys.state_expiries, clock.now)) do
    changes.writes[i] = { key = key, operation = 'delete' }
  end
  state.resolve(changes)
  state.store(changes)
  return tonumber(redis.call('ZRANGE', keys.state_expiries, 0, 0, 'WITHSCORES')[2]) or math.huge
end

return state
