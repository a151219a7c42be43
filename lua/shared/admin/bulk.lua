-- One bounded step of retrying, promoting, cancelling or purging the jobs in one place that match a filter. Only the
-- native backend can do the last three.
--
-- Own KEYS: receipt
-- ARGV: call, 'retry' | 'promote' | 'cancel' | 'purge' | 'count', place (or 'ended'), the position to begin at,
--       the filter (JSON)
-- The filter: began_ms (default: now), older_ms, newer_ms, cause, message, state (if the caller named one),
--             ids (of abandoned jobs), is_retry, is_promotion, and the fields of native/lib/filter.lua
-- Reply: {jobs that matched, the next position (-1 at the end), now}
local args = require('lib/args')
local clock = require('lib/clock')
local collections = require('lib/collections')
local expiring_fields = require('shared/lib/expiring_fields')
local failures = require('shared/lib/failures')
local key_filter = require_optional('backend/filter')
local keys = require('lib/keys')
local lookup = require('backend/lookup')
local maxmemory = require('lib/maxmemory')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local receipt = require('lib/receipt')
local results = require('shared/lib/results')
local revive = require('shared/lib/revive')
local stored = require('lib/stored')
local totals = require('backend/totals')
local withdraw = require_optional('backend/withdraw')

-- Half a step of housekeeping, since each job is read before it is moved.
local STEP = 250

-- Returns when the job ended or else was enqueued, if it is in the state that is asked for; and its size.
local function time_of(id, place, filter)
  if key_filter then
    local has_keys, size = key_filter.matches(filter, id, place)
    if not has_keys then
      return nil, size
    end
  end
  if place == 'ended' then
    local record = results.get(id) or ''
    local ending = record:match('^%d+([^\n]+)')
    local is_in_state = ending and (not filter.state or stored.record(ending, {}).state == filter.state)
    return is_in_state and results.time(record), #record
  end
  local found, time, record = lookup.locate(id)
  record = record or ''
  -- One that has got its order key from a job that was chosen was not in this state when that was asked for. Nor was
  -- one that has been promoted, and is delayed again.
  local entry = filter.state and place ~= 'waiting' and meta.load(id) or {}
  local has_moved = (entry.order or filter.is_promotion) and (entry.ready_ms or 0) >= (filter.began_ms or math.huge)
  if has_moved or (filter.is_promotion and entry.sleeps) then
    return nil, #record
  end
  return found == place and (place == 'abandoned' and time or tonumber(record:sub(1, #clock.stamp))), #record
end

local function matches(id, time, filter)
  local age = time and (filter.began_ms or clock.now) - time
  return age and age >= (filter.older_ms or 0) and age <= (filter.newer_ms or math.huge)
    and (not filter.cause or (failures.last(id) or {}).cause == filter.cause)
    and (not filter.message or failures.pattern((failures.last(id) or {}).message) == failures.pattern(filter.message))
    and not (filter.is_retry and revive.is_past_deadline(id))
end

local call = args.number()
local action = args.text()
local place = args.text()
local first = args.number()
local filter = cjson.decode(args.text())

return receipt.once(keys.own(1), call, function()
  maxmemory.ignore(keys.queue_info)
  local page, list, offset
  if filter.ids then
    page = { unpack(filter.ids, first + 1, math.min(first + STEP, #filter.ids)) }
  elseif place == 'ended' then
    page = results.oldest(first, first + STEP - 1)
    list = keys.result_order
    offset = first
  elseif key_filter then
    page, list, offset = key_filter.list(filter, place, first, first + STEP - 1)
  else
    page, list, offset = lookup.list(place, first, first + STEP - 1)
  end

  local ids = {}
  local positions = {}
  local read = 0
  local bytes = 0
  while read < #page and bytes < collections.STEP_BYTES do
    local id = page[read + 1]
    local time, size = time_of(id, place, filter)
    if matches(id, time, filter) then
      table.insert(ids, id)
      table.insert(positions, (offset or 0) + read)
    end
    read = read + 1
    bytes = bytes + size
  end

  local stay = read - #ids
  if action == 'count' or #ids == 0 then
    stay = read
  elseif action == 'retry' then
    revive.all(ids)
  elseif action == 'promote' then
    require_optional('backend/ready_lists').promote(ids)
  elseif place == 'ended' then
    collections.remove_from_the_right(list, positions)
    results.drop(ids)
  else
    policy.load_or_default()
    if list then
      collections.remove_from_the_right(list, positions)
    end
    withdraw.finish(list and ids or withdraw.take(ids, place), action == 'cancel' and 'cancelled' or nil)
    stay = place == 'claimed' and read or stay
  end
  if action == 'purge' and redis.call('EXISTS', keys.expiring) == 1 then
    for _, id in ipairs(ids) do
      expiring_fields.delete('result:' .. id)
      expiring_fields.delete('recording:' .. id)
    end
  end
  totals.commit()
  if action == 'purge' and #ids > 0 then
    withdraw.retire_if_empty()
  end
  return { #ids, read > 0 and first + stay or -1, clock.now }
end)
