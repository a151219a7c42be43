-- Deletes a queue's jobs, results and counts. Its handler and policy stay. Running jobs lose their leases.
-- First, a step at a time, the batches and follow-ups that wait for its jobs are told that those are cancelled,
-- the children that its runs wait for are cancelled, and their files are released.
--
-- Own KEYS: receipt
-- ARGV: call
-- Reply: the number of jobs deleted, or -1 if it is to be called again
local args = require('lib/args')
local clock = require('lib/clock')
local collections = require('lib/collections')
local dependents = require('native/lib/dependents')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local job_files = require('native/lib/job_files')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local messages = require('native/lib/runs/messages')
local policy = require('shared/lib/policy')
local receipt = require('lib/receipt')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

-- Returns whether any job is still waited for.
local function notify_some()
  local count, cursor, notified =
    unpack(redis.call('HMGET', keys.queue_info, 'tied', 'untie_cursor', 'untied'))
  -- A whole pass that notified none has met a count that is damaged.
  if not count or (cursor == '0' and notified == '0') then
    return false
  end
  notified = cursor ~= '0' and tonumber(notified) or 0
  cursor = stored.cursor(cursor)
  local ids = {}
  local next_cursor, fields = unpack(redis.call('HSCAN', keys.meta, cursor, 'COUNT', collections.STEP))
  for i = 1, #fields, 2 do
    ids[#ids + 1] = fields[i]
  end
  notified = notified + dependents.release(ids, function() return 'cancelled' end, true)
  redis.call('HSET', keys.queue_info, 'untie_cursor', next_cursor, 'untied', notified)
  return redis.call('HEXISTS', keys.queue_info, 'tied') == 1
end

-- Has the children that its runs wait for cancelled. Returns whether there may be more.
local function cancel_some_children()
  local cursor = redis.call('HGET', keys.queue_info, 'children_cursor')
  if cursor == '0' or redis.call('EXISTS', keys.steps) == 0 then
    return false
  end
  local next_cursor, fields =
    unpack(redis.call('HSCAN', keys.steps, stored.cursor(cursor), 'MATCH', '* children', 'COUNT', collections.STEP))
  for i = 1, #fields, 2 do
    require('native/lib/runs/children').cancel(fields[i]:match('^%S*'))
  end
  redis.call('HSET', keys.queue_info, 'children_cursor', next_cursor)
  return next_cursor ~= '0'
end

-- Returns whether any files are left.
local function release_some_files()
  local cursor = stored.cursor(redis.call('HGET', keys.queue_info, 'files_cursor'))
  local next_cursor, members = unpack(redis.call('SSCAN', keys.with_files, cursor, 'COUNT', collections.STEP))
  job_files.release(members)
  redis.call('HSET', keys.queue_info, 'files_cursor', next_cursor)
  return redis.call('EXISTS', keys.with_files) == 1
end

return receipt.once(keys.own(1), args.number(), function()
  maxmemory.ignore(keys.queue_info)
  if notify_some() or cancel_some_children() or release_some_files() then
    return -1
  end
  local count = redis.call('HLEN', keys.data)
  totals.clear()
  policy.load()
  redis.call('UNLINK', keys.of_jobs())
  if policy.is_stored then
    policy.store()
  end
  index.retire()
  if follow_ups.count() + messages.count() > 0 and tenant.exists() then
    redis.call('SADD', keys.queues, index.queue)
    index.mark_due(clock.now)
  end
  return count
end)
