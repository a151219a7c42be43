-- Stores or removes a schedule.
--
-- KEYS: the partition's and the tenant's, then the tenant's schedules, and their ticks
-- ARGV: name, the schedule (JSON; empty: none), its next tick
-- Errors: TENANT, QUOTA
local args = require('include/args')
local keys = require('layout/keys')
local tenant = require('layout/tenant')

local MAX_SCHEDULES = 1000

local schedules, states = unpack(KEYS, #KEYS - 1)
local name, schedule, next_ms = args.text(), args.optional(), args.number()
local member = tenant.name .. ':' .. name
if not schedule then
  redis.call('ZREM', keys.ticks, member)
  redis.call('HDEL', states, name)
  return redis.call('HDEL', schedules, name)
elseif not tenant.exists() then
  return tenant.unknown()
elseif redis.call('HLEN', schedules) - redis.call('HEXISTS', schedules, name) >= MAX_SCHEDULES then
  return redis.error_reply('QUOTA schedules ' .. MAX_SCHEDULES)
elseif redis.call('HGET', schedules, name) == schedule then
  -- Setting it again, as a deploy script does, must not skip a tick that is due.
  return 1
end

tenant.begin_adding()
local state = cjson.decode(redis.call('HGET', states, name) or '{}')
-- Nor must a producer's slow clock bring back a tick that has been.
state.next_ms = next_ms > (state.last_ms or 0) and next_ms or state.next_ms or next_ms
redis.call('HSET', schedules, name, schedule)
redis.call('HSET', states, name, cjson.encode(state))
redis.call('ZADD', keys.ticks, state.next_ms, member)
return 1
