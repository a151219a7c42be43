-- Stores or removes a schedule.
--
-- Own KEYS: the tenant's schedules, and their ticks
-- ARGV: name, the schedule (JSON; empty: none), its next tick
-- Errors: TENANT, QUOTA
local args = require('lib/args')
local clock = require('lib/clock')
local guard = require('lib/guard')
local keys = require('lib/keys')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')
local ticks = require('native/lib/ticks')

local MAX_SCHEDULES = 1000

local schedules = keys.own(1)
local states = keys.own(2)
local name = args.text()
local schedule = args.optional()
local next_ms = args.number()
local member = tenant.name .. ':' .. name
guard.expect('hash', schedules, states)
local state = ticks(states, name)
local old = redis.call('HGET', schedules, name)
if not schedule then
  redis.call('ZREM', keys.ticks, member)
  redis.call('HDEL', states, name)
  return redis.call('HDEL', schedules, name)
elseif not tenant.exists() then
  return tenant.unknown()
elseif redis.call('HLEN', schedules) - redis.call('HEXISTS', schedules, name) >= MAX_SCHEDULES then
  return redis.error_reply('QUOTA schedules ' .. MAX_SCHEDULES)
elseif old == schedule and state.next_ms then
  return 1
end

local before = stored.record(old, {})
local after = cjson.decode(schedule)
local has_same_times = before.cron == after.cron and before.time_zone == after.time_zone
-- A tick that is due stays due, and a caller's slow clock brings back none that has been.
local keeps_tick = state.next_ms and (has_same_times or state.next_ms <= clock.now or next_ms <= (state.last_ms or 0))
state.next_ms = keeps_tick and state.next_ms or next_ms
if not has_same_times then
  state.from_ms = keeps_tick and clock.now or nil
end

tenant.begin_adding()
redis.call('HSET', schedules, name, schedule)
redis.call('HSET', states, name, cjson.encode(state))
if not state.paused then
  redis.call('ZADD', keys.ticks, state.next_ms, member)
end
return 1
