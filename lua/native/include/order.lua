-- Order keys. One job holds a key, from its turn until it ends; the others wait in one sorted set, where
-- each is its key, its number in line and its id. So a key's line is a range, and holds up no other.
--
-- A job's entry has: order (SHA-1), and while it waits: turn, due_ms
local clock = require('include/clock')
local keys = require('layout/keys')
local lines = require('layout/lines')
local meta = require('include/meta')

local order = {}

local KEY_AND_TURN = 40 + 16

function order.member(id, entry)
  return entry.order .. entry.turn .. id
end

function order.id(member)
  return member:sub(KEY_AND_TURN + 1)
end

-- Puts a job at the back of its key, to be ready no sooner than `due_ms`. The caller stores the entry.
function order.join(id, entry, due_ms)
  if redis.call('HSETNX', keys.order, entry.order, id) == 1 then
    return lines.admit(id, due_ms, entry)
  end
  entry.turn, entry.due_ms = string.format('%016.0f', redis.call('HINCRBY', keys.state, 'turns', 1)), due_ms
  redis.call('ZADD', keys.waiting, 0, order.member(id, entry))
end

-- Passes the key on, if this job holds it.
function order.leave(id, key)
  if redis.call('HGET', keys.order, key) ~= id then
    return
  end
  local member = redis.call('ZRANGEBYLEX', keys.waiting, '[' .. key, '(' .. key .. '~', 'LIMIT', 0, 1)[1]
  if not member then
    return redis.call('HDEL', keys.order, key)
  end
  local successor = order.id(member)
  local entry = meta.load(successor)
  redis.call('ZREM', keys.waiting, member)
  redis.call('HSET', keys.order, key, successor)
  lines.admit(successor, entry.due_ms, entry)
  entry.turn, entry.due_ms, entry.ready_ms = nil, nil, clock.now
  meta.store(successor, entry)
end

return order
