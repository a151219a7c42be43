-- Moves a schedule past a tick, and enqueues that tick's job. Of all the daemons that try, one finds the
-- schedule as it read it.
--
-- Own KEYS: the tenant's schedules, and their ticks
-- ARGV: name, the schedule's SHA-1, the tick, the next (empty: none), the id of a job that stands in its way if that
--       has not ended (or empty), count (0 or 1), the job (see native/lib/add.lua)
-- Reply: 1 if this call enqueued a job
-- Errors: QUOTA, after which the tick is due again a little later
local add = require('native/lib/add')
local args = require('lib/args')
local clock = require('lib/clock')
local guard = require('lib/guard')
local index = require('native/lib/index')
local keys = require('lib/keys')
local lookup = require('native/lib/lookup')
local maxmemory = require('lib/maxmemory')
local tenant = require('native/lib/tenant')
local ticks = require('native/lib/ticks')

local RETRY_MS = 10000

local schedules = keys.own(1)
local states = keys.own(2)
local name = args.text()
local sha1 = args.text()
local tick_ms = args.number()
local next_ms = args.number()
local obstacle = args.optional()
local job = add.read(args.number())

guard.expect('hash', schedules, states)
local member = tenant.name .. ':' .. name
local state = ticks(states, name)
local is_as_read = state.next_ms == tick_ms and redis.sha1hex(redis.call('HGET', schedules, name) or '') == sha1
if not is_as_read or state.paused or tick_ms > clock.now then
  return 0
end

maxmemory.ignore(states)
local runs = job.count > 0 and tenant.exists() and not (obstacle and lookup.is_pending(obstacle))
local quota = runs and add.passed_quota(job.count, job.bytes, add.new_types())
if quota then
  redis.call('ZADD', keys.ticks, clock.now + RETRY_MS, member)
  return redis.error_reply('QUOTA ' .. quota)
elseif runs then
  add.store(job)
  state.last_job = index.job_id(ARGV[job.first])
end

state.last_ms = tick_ms
state.next_ms = next_ms
redis.call('HSET', states, name, cjson.encode(state))
if next_ms then
  redis.call('ZADD', keys.ticks, next_ms, member)
else
  redis.call('ZREM', keys.ticks, member)
end
return runs and 1 or 0
