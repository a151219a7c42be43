-- Results of ended jobs, kept up to a count and an age. Their order is a list of time stamp and id.
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('backend/index')
local job_files = require_optional('backend/job_files')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local stored = require('lib/stored')
local totals = require('backend/totals')

local results = {}

local TRIM_STEP = 1000
-- A record up to this size is kept whatever the quota.
local SMALL_BYTES = 1024

-- Of an entry in the order, or of a record.
function results.time(stamped)
  return stored.integer(stamped:sub(1, #clock.stamp)) or 0
end

local function expiry(entry)
  return results.time(entry) + policy.keep_results_ms
end

local function ids_of(entries)
  for i, entry in ipairs(entries) do
    entries[i] = entry:sub(#clock.stamp + 1)
  end
  return entries
end

function results.newest(first, last)
  return ids_of(redis.call('LRANGE', keys.result_order, first, last))
end

function results.oldest(first, last)
  return ids_of(collections.from_the_right(keys.result_order, first, last))
end

-- For ids that have been taken out of the order.
function results.drop(ids)
  totals.subtract(keys.results, ids)
  redis.call('HDEL', keys.results, unpack(ids))
  if job_files then
    job_files.release(ids, ' out')
  end
  if keys.steps and redis.call('EXISTS', keys.steps) == 1 then
    require_optional('backend/runs/journal').delete(ids)
  end
  if redis.call('EXISTS', keys.failures) == 1 then
    totals.subtract(keys.failures, ids)
    redis.call('HDEL', keys.failures, unpack(ids))
  end
end

local function drop_oldest(count)
  if count > 0 then
    results.drop(ids_of(redis.call('RPOP', keys.result_order, math.min(count, TRIM_STEP))))
  end
end

-- Earlier results give way to new ones. Returns whether they have made enough room.
local function make_room(bytes)
  for round = 0, 20 do
    if not totals.is_over_quota(bytes) then
      return true
    elseif redis.call('EXISTS', keys.result_order) == 0 then
      return false
    end
    drop_oldest(2 ^ round)
  end
end

-- Leaves of a large record only its line of JSON, which then says so.
local function omit_large_results(records)
  for i, record in ipairs(records) do
    if #record > SMALL_BYTES then
      records[i] = '{"result_omitted":true,' .. record:sub(2, record:find('\n', 1, true))
    end
  end
end

local function surplus()
  return redis.call('LLEN', keys.result_order) - policy.keep_results
end

-- When the next result has to go, if any is kept.
function results.next_due()
  local oldest = redis.call('LINDEX', keys.result_order, -1)
  return oldest and (surplus() > 0 and clock.now or expiry(oldest))
end

-- Call it before the jobs are finished: it reads which of them are awaited.
function results.keep(ids, records)
  local awaited = meta.awaited(ids)
  local bytes = 0
  if policy.keep_results == 0 and not next(awaited) then
    return
  end
  for i = 1, #records do
    bytes = bytes + #clock.stamp + #records[i]
  end
  if not make_room(bytes) and totals.is_past_margin() then
    omit_large_results(records)
  end
  for i = 1, next(awaited) and #ids or 0 do
    if awaited[ids[i]] and records[i] ~= '' then
      require('shared/lib/expiring_fields').set('result:' .. ids[i], clock.stamp .. records[i], policy.AWAITED_MS)
    end
  end
  if policy.keep_results == 0 then
    return
  end
  local fields = {}
  local entries = {}
  for i, id in ipairs(ids) do
    fields[2 * i - 1] = id
    fields[2 * i] = clock.stamp .. records[i]
    entries[i] = clock.stamp .. id
    totals.add(#fields[2 * i])
  end
  redis.call('HSET', keys.results, unpack(fields))
  drop_oldest(redis.call('LPUSH', keys.result_order, unpack(entries)) - policy.keep_results)
  index.mark_due(results.next_due())
end

function results.get(id)
  return redis.call('HGET', keys.results, id) or require('shared/lib/expiring_fields').get('result:' .. id)
end

function results.has(id)
  return redis.call('HEXISTS', keys.results, id) == 1
end

function results.forget(id)
  local record = redis.call('HGET', keys.results, id)
  if record then
    redis.call('LREM', keys.result_order, 1, record:sub(1, #clock.stamp) .. id)
    redis.call('HDEL', keys.results, id)
    redis.call('HDEL', keys.failures, id)
  end
end

function results.prune()
  local oldest = redis.call('LRANGE', keys.result_order, -TRIM_STEP, -1)
  local expired = 0
  while expired < #oldest and expiry(oldest[#oldest - expired]) <= clock.now do
    expired = expired + 1
  end
  drop_oldest(math.max(expired, surplus()))
end

return results
