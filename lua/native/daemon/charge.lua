-- Adds to a tenant's usage of the day, to its CPU time of the period, and to the recent activity.
--
-- Own KEYS: its usage, the order of that, its activity, the partition's,
--       the partition's two rankings by CPU, a receipt, and the h-state and the h-history of each job type
-- ARGV: call, and for each job type: the type, its usage (JSON). With all of that 0, only its stored bytes are noted
local activity = require('native/lib/activity')
local add_to_history = require('native/lib/history')
local args = require('lib/args')
local clock = require('lib/clock')
local guard = require('lib/guard')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local receipt = require('lib/receipt')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')

local totals = keys.totals
local usage = keys.own(1)
local order = keys.own(2)
local own_activity = keys.own(3)
local all_activity = keys.own(4)
local rankings = { keys.own(5), keys.own(6) }
local receipt_key = keys.own(7)
local KEEP_DAYS = 400
local today = math.floor(clock.now / 86400000)

-- Each new entry takes out up to two old ones, so they cannot pile up.
local function drop_old_entries()
  for _ = 1, 2 do
    local oldest = redis.call('LINDEX', order, -1)
    if oldest and (tonumber(oldest:match('^%d+')) or 0) < today - KEEP_DAYS then
      redis.call('HDEL', usage, redis.call('RPOP', order))
    end
  end
end

local function add(field, used)
  local sum = stored.record(redis.call('HGET', usage, field), {}, 'number')
  for name, amount in pairs(used) do
    local before = sum[name] or 0
    sum[name] = name:find('^peak_') and math.max(before, amount) or before + amount
  end
  if redis.call('HSET', usage, field, cjson.encode(sum)) == 1 then
    redis.call('LPUSH', order, field)
    drop_old_entries()
  end
end

-- A queue that has been deleted is not brought back for this.
local function note_failures(queue_info, used)
  if used.jobs > 0 then
    redis.call('HDEL', queue_info, 'failures_in_a_row')
  elseif used.failures > 0 and redis.call('EXISTS', queue_info) == 1 then
    stored.increment(queue_info, 'failures_in_a_row', used.failures)
  end
end

local call = args.number()
local charges = args.rest(function()
  local job_type = args.text()
  local json = args.text()
  return { job_type = job_type, used = cjson.decode(json), is_used = json:find(':[1-9]') }
end)

guard.expect('hash', usage, own_activity, all_activity)
guard.expect('hash', unpack(KEYS, #KEYS - 2 * #charges + 1))
guard.expect('list', order)
guard.expect('zset', unpack(rankings))
return tenant.exists() and receipt.once(receipt_key, call, function()
  maxmemory.ignore(totals)
  if redis.call('HGET', totals, 'cpu_period') ~= tenant.cpu_period() then
    redis.call('HSET', totals, 'cpu_period', tenant.cpu_period(), 'cpu_us', 0)
  end
  for i, charge in ipairs(charges) do
    local used = charge.used
    local queue_info = keys.own(6 + 2 * i)
    used.peak_stored_bytes = math.max(stored.integer(redis.call('HGET', queue_info, 'stored_bytes')) or 0, 0)
    if charge.is_used or used.peak_stored_bytes > 0 then
      add(today .. ' ' .. charge.job_type, used)
    end
    if charge.is_used then
      stored.increment(totals, 'cpu_us', used.cpu_us)
      note_failures(queue_info, used)
      add_to_history(keys.own(7 + 2 * i), used)
      activity.add(own_activity, used)
      activity.add(all_activity, used)
      activity.rank(rankings, tenant.name, used.cpu_us)
    end
  end
  return 1
end)
