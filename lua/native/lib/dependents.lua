-- What a job holds beyond its own queue's lists: its order key, its place in a batch, and its follow-up,
-- which may be a run that waits for it.
-- Every ending comes through `release`, which strikes the last two from the job's entry, so none counts twice.
local batches = require('native/lib/batches')
local failures = require('shared/lib/failures')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local order = require('native/lib/order')
local stored = require('lib/stored')
local totals = require('native/lib/totals')

local dependents = {}

-- A result up to this size goes into a follow-up whatever the quota.
local SMALL_BYTES = 1024

-- The queue counts its jobs that others wait for, so that it is not deleted over their heads.
function dependents.count(change)
  if change ~= 0 and stored.increment(keys.queue_info, 'tied', change) == 0 then
    redis.call('HDEL', keys.queue_info, 'tied')
  end
end

function dependents.is_awaited_by_others(entry)
  return entry.batch or entry.follow_up
end

local function follow_up(id, entry, state, result, trace)
  local fields = ('"job":"%s","state":"%s"'):format(index.job_id(id), state)
  local failure = state == 'abandoned' and failures.last(id)
  if failure then
    fields = fields .. ',"failure":' .. cjson.encode({ cause = failure.cause, message = failure.message })
  end
  local info = entry.info or {}
  if info.schedule and info.tick then
    fields = fields .. ',' .. cjson.encode({ schedule = info.schedule, tick = info.tick }):sub(2, -2)
  end
  if result and #result > SMALL_BYTES and totals.is_past_margin(#result) then
    result = '"result_omitted":true'
  end
  fields = result and state == 'done' and fields .. ',' .. result or fields
  if entry.follow_up.run then
    require('native/lib/runs/messages').tell_parent(entry.follow_up, id, fields)
  else
    follow_ups.post(entry.follow_up, id, fields, trace)
  end
end

-- `state_of` gives the state that the job at a position ends in, and its result as a field of JSON, which
-- may have the traceparent of its attempt and a comma before it.
-- With `keeps_key`, the jobs still hold their order keys afterwards. Returns how many were waited for.
function dependents.release(ids, state_of, keeps_key)
  local tally = batches.tally()
  local notified = 0
  local entries = meta.entries(ids)
  for i = 1, next(entries) and #ids or 0 do
    local id = ids[i]
    local entry = entries[i] or {}
    if entry.order and not keeps_key then
      order.leave(id, entry.order)
    elseif entry.damage and not keeps_key then
      order.request_repair()
    end
    if dependents.is_awaited_by_others(entry) then
      local state, result = state_of(i)
      local trace, rest = (result or ''):match('^([%x-]+),()')
      result = trace and result:sub(rest) or result
      if entry.batch and state == 'done' then
        tally.succeed(entry.batch, id, result)
      elseif entry.batch then
        tally.fail(entry.batch, id, state, state == 'abandoned' and failures.last(id))
        -- For a job that release 0.1.0 enqueued, so that a retry finds its batch too.
        entry.info = entry.info or { batch = entry.batch }
      end
      if entry.follow_up then
        follow_up(id, entry, state, result, trace or entry.trace)
      end
      entry.caller = state == 'abandoned' and entry.follow_up and entry.follow_up.run and entry.follow_up or nil
      entry.batch = nil
      entry.follow_up = nil
      notified = notified + 1
      meta.store(id, entry)
    end
  end
  tally.store()
  dependents.count(-notified)
  return notified
end

-- Has the batches of retried jobs, and the runs that have called them, wait for them again.
-- The caller stores the entries.
function dependents.rejoin(ids, entries)
  local tally = batches.tally()
  local rejoined = 0
  for i, entry in pairs(entries) do
    local batch_id = (entry.info or {}).batch
    if type(batch_id) == 'string' and tally.rejoin(batch_id, ids[i]) then
      entry.batch = batch_id
    end
    entry.follow_up, entry.caller = entry.caller, nil
    rejoined = rejoined + (dependents.is_awaited_by_others(entry) and 1 or 0)
  end
  tally.store()
  dependents.count(rejoined)
end

return dependents
