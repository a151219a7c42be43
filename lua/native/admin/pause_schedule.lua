-- Pauses or resumes a schedule. The ticks in between get no job.
--
-- Own KEYS: the tenant's schedules, and their ticks
-- ARGV: name, 'pause'    or    name, 'resume', its next tick (empty: none)
local args = require('lib/args')
local guard = require('lib/guard')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local tenant = require('native/lib/tenant')
local ticks = require('native/lib/ticks')

local schedules = keys.own(1)
local states = keys.own(2)
local name = args.text()
local pauses = args.text() == 'pause'
local next_ms = args.number()
guard.expect('hash', schedules, states)

local member = tenant.name .. ':' .. name
local state = ticks(states, name)
if redis.call('HEXISTS', schedules, name) == 0 or pauses == (state.paused or false) then
  return
end
maxmemory.ignore(states)
state.paused = pauses or nil
state.next_ms = next_ms
redis.call('HSET', states, name, cjson.encode(state))
if next_ms then
  redis.call('ZADD', keys.ticks, next_ms, member)
else
  redis.call('ZREM', keys.ticks, member)
end
