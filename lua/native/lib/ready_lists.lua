-- The three lists of ready jobs, one for each priority, and the delayed jobs that will join them.
local clock = require('lib/clock')
local collections = require('lib/collections')
local deadlines = require('native/lib/deadlines')
local index = require('native/lib/index')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')

local ready_lists = {}

-- In the order that they are claimed from.
function ready_lists.all()
  return { keys.high, keys.unclaimed, keys.low }
end

function ready_lists.of(entry)
  return entry and entry.priority and keys[entry.priority] or keys.unclaimed
end

local function push(list, ids, goes_first)
  redis.call(goes_first and 'RPUSH' or 'LPUSH', list, unpack(goes_first and collections.reversed(ids) or ids))
end

-- For jobs that become ready later than they were enqueued, so that their waiting time leaves out the rest.
local function note_ready(ids, entries)
  local fields = {}
  local plain = cjson.encode({ ready_ms = clock.now })
  for i, id in ipairs(ids) do
    if entries[i] then
      entries[i].ready_ms = clock.now
    end
    fields[2 * i - 1] = id
    fields[2 * i] = entries[i] and cjson.encode(entries[i]) or plain
  end
  redis.call('HSET', keys.meta, unpack(fields))
end

-- The ids keep their order. Those that go first have been ready all along.
function ready_lists.add(ids, goes_first)
  local entries = meta.entries(ids)
  if not goes_first then
    note_ready(ids, entries)
  end
  if not next(entries) then
    push(keys.unclaimed, ids, goes_first)
  else
    for list, group in pairs(collections.grouped(ids, function(i) return ready_lists.of(entries[i]) end)) do
      push(list, group, goes_first)
    end
    for _, entry in pairs(entries) do
      deadlines.note(entry.deadline_ms)
    end
  end
  index.mark_ready()
end

-- A delay ends early at the job's deadline, so that it is found to have expired. The entry then keeps the true
-- time, in case the deadline moves. The caller stores the entry.
function ready_lists.add_at(id, time, entry)
  local until_ms = math.min(time, entry.deadline_ms or time)
  entry.due_ms = until_ms < time and time or nil
  redis.call('ZADD', keys.delayed, until_ms, id)
  index.mark_due(until_ms)
end

-- For a job that has not been claimed yet, and may have a time to wait for. The caller stores the entry.
function ready_lists.admit(id, time, entry)
  if time and time > clock.now then
    ready_lists.add_at(id, time, entry)
  else
    redis.call('LPUSH', ready_lists.of(entry), id)
    entry.due_ms = nil
    deadlines.note(entry.deadline_ms)
    index.mark_ready()
  end
end

-- Ends the delays of delayed jobs now.
function ready_lists.promote(ids)
  redis.call('ZREM', keys.delayed, unpack(ids))
  for i, entry in pairs(meta.entries(ids)) do
    entry.due_ms = nil
    meta.store(ids[i], entry)
  end
  ready_lists.add(ids)
end

-- Call it after jobs have been taken out.
function ready_lists.unmark_if_empty()
  if redis.call('EXISTS', keys.high, keys.unclaimed, keys.low) == 0 then
    redis.call('SREM', keys.ready, index.queue)
  end
end

return ready_lists
