-- Order keys. One job, or as many as the handler's key_concurrency, holds a key until it ends. The others wait in one
-- sorted set, where each member is a key, a sequence number and an id.
-- So the jobs that wait for one key are a range, and hold up no others.
--
-- A job's entry has: order (SHA-1), and while it waits: turn (its sequence number), due_ms
local clock = require('lib/clock')
local collections = require('lib/collections')
local deadlines = require('native/lib/deadlines')
local index = require('native/lib/index')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local ready_lists = require('native/lib/ready_lists')
local stored = require('lib/stored')

local order = {}

local KEY_AND_NUMBER = 40 + 16

function order.member(id, entry)
  return entry.order .. entry.turn .. id
end

function order.id(member)
  return member:sub(KEY_AND_NUMBER + 1)
end

-- The bounds of a key's members.
function order.range(key)
  return '[' .. key, '(' .. key .. '~'
end

-- `ids` is a value of h-order.
function order.split(ids)
  local holders = {}
  for id in (ids or ''):gmatch('%S+') do
    holders[#holders + 1] = id
  end
  return holders
end

function order.holders(key)
  return order.split(redis.call('HGET', keys.order, key))
end

local concurrency_by_queue = {}

-- How many jobs may hold one key.
function order.concurrency()
  local queue = index.queue
  concurrency_by_queue[queue] = concurrency_by_queue[queue]
    or stored.count((index.handler() or ''):match('"key_concurrency":(%d+)')) or 1
  return concurrency_by_queue[queue]
end

local function first_waiting(key)
  local from, to = order.range(key)
  return redis.call('ZRANGEBYLEX', keys.waiting, from, to, 'LIMIT', 0, 1)[1]
end

local function take_beside_others(id, key)
  local holders = order.concurrency() > 1 and order.holders(key)
  if holders and #holders < order.concurrency() and not first_waiting(key) then
    return redis.call('HSET', keys.order, key, table.concat(holders, ' ') .. ' ' .. id)
  end
end

-- Puts a job at the back of its key, to be ready no sooner than `due_ms`. The caller stores the entry.
function order.join(id, entry, due_ms)
  if redis.call('HSETNX', keys.order, entry.order, id) == 1 or take_beside_others(id, entry.order) then
    return ready_lists.admit(id, due_ms, entry)
  end
  entry.turn = string.format('%016.0f', stored.increment(keys.queue_info, 'turns', 1))
  entry.due_ms = due_ms
  redis.call('ZADD', keys.waiting, 0, order.member(id, entry))
  deadlines.note(entry.deadline_ms)
end

-- Stores a key's holders, with up to `most` more from those that wait. Returns how many those are.
local function pass_on(key, holders, most)
  local before = #holders
  while #holders < math.min(order.concurrency(), before + most) do
    local member = first_waiting(key)
    if not member then
      break
    end
    local successor = order.id(member)
    local entry = meta.load(successor)
    redis.call('ZREM', keys.waiting, member)
    table.insert(holders, successor)
    entry.order = key
    entry.turn = nil
    entry.ready_ms = clock.now
    ready_lists.admit(successor, entry.due_ms, entry)
    meta.store(successor, entry)
  end
  if #holders > 0 then
    redis.call('HSET', keys.order, key, table.concat(holders, ' '))
  else
    redis.call('HDEL', keys.order, key)
  end
  return #holders - before
end

-- Passes the key on, if this job holds it. Two may follow one, so that a concurrency that has been raised is reached.
function order.leave(id, key)
  local holders = order.holders(key)
  for position, holder in ipairs(holders) do
    if holder == id then
      table.remove(holders, position)
      return pass_on(key, holders, 2)
    end
  end
end

-- For a job that ends with a damaged entry, so that nothing says which key it holds; and for a new
-- key_concurrency.
function order.request_repair()
  redis.call('HSET', keys.queue_info, 'order_cursor', '0')
  index.mark_due(clock.now)
end

function order.is_being_repaired()
  return redis.call('HEXISTS', keys.queue_info, 'order_cursor') == 1
end

local function holds(id, key)
  local entry = meta.load(id)
  local has_ended = redis.call('HEXISTS', keys.data, id) == 0 or redis.call('ZSCORE', keys.abandoned, id)
  return not has_ended and (entry.damage or entry.order == key)
end

-- One step of passing on the keys that no job holds any more, or that have room for more.
function order.repair()
  local cursor = redis.call('HGET', keys.queue_info, 'order_cursor')
  if not cursor then
    return
  end
  local count = math.ceil(collections.STEP / order.concurrency())
  local next_cursor, fields = unpack(redis.call('HSCAN', keys.order, stored.cursor(cursor), 'COUNT', count))
  local room = collections.STEP
  for i = 1, #fields, 2 do
    local holders = {}
    for _, id in ipairs(order.split(fields[i + 1])) do
      holders[#holders + 1] = holds(id, fields[i]) and id or nil
    end
    room = room - pass_on(fields[i], holders, room)
    if room == 0 then
      return
    end
  end
  if next_cursor == '0' then
    redis.call('HDEL', keys.queue_info, 'order_cursor')
  else
    redis.call('HSET', keys.queue_info, 'order_cursor', next_cursor)
  end
end

return order
