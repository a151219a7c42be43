-- Finds and lists jobs. shared/lib/base_queue.lua gives each function's contract; scores are milliseconds.
local base_queue = require('shared/lib/base_queue').lookup(1)
local collections = require('lib/collections')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local ready_lists = require('native/lib/ready_lists')

local lookup = {}

local function ready_ids(first, last)
  for _, list in ipairs(ready_lists.all()) do
    local length = redis.call('LLEN', list)
    if first < length then
      return collections.from_the_right(list, first, last), list, first
    end
    first = first - length
    last = last - length
  end
  return {}
end

-- Those that wait for their order key come first, and then the runs that wait.
local function waiting_ids(first, last)
  local for_keys = redis.call('ZCARD', keys.waiting)
  if first >= for_keys then
    return base_queue.list('awaiting', first - for_keys, last - for_keys)
  end
  local ids = base_queue.list('waiting', first, last)
  for i, member in ipairs(ids) do
    ids[i] = require('native/lib/order').id(member)
  end
  return ids
end

-- A page of ready jobs is from one list, which it also returns, with the page's position there.
function lookup.list(place, first, last)
  if place == 'ready' then
    return ready_ids(first, last)
  end
  return place == 'waiting' and waiting_ids(first, last) or base_queue.list(place, first, last)
end

local function is_cancelled(id)
  return redis.call('SISMEMBER', keys.cancelled, id) == 1
end

local function is_waiting(id)
  return meta.load(id).turn or redis.call('ZSCORE', keys.awaiting, id)
end

function lookup.locate(id)
  local place, time, record = base_queue.locate(id)
  if place == 'claimed' and is_cancelled(id) then
    place = 'cancelled'
  elseif place == 'ready' and is_waiting(id) then
    place = 'waiting'
  end
  return place, time, record
end

-- Where a job is, without reading its payload. Nothing if there is no such job.
function lookup.place_of(id)
  if redis.call('HEXISTS', keys.data, id) == 0 then
    return nil
  end
  for _, place in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
    if redis.call('ZSCORE', keys[place], id) then
      return place
    end
  end
  return is_waiting(id) and 'waiting' or 'ready'
end

function lookup.is_pending(id)
  return base_queue.is_pending(id) and not is_cancelled(id)
end

function lookup.count()
  local ready, delayed, claimed, abandoned = base_queue.count()
  ready = ready + redis.call('LLEN', keys.high) + redis.call('LLEN', keys.low)
  return ready, delayed, claimed, abandoned
end

return lookup
