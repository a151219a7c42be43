-- Drupal's items, by number. Drupal reuses numbers, so a job's id is NUMBER-TIMESTAMP, followed by the
-- count of our resets once the counter has been reset.
--
-- Settings: lease_prefix (Drupal 8 only), resets (the documented layout only)
local args = require('lib/args')
local clock = require('lib/clock')
local keys = require('lib/keys')
local stored = require('lib/stored')

local items = {}
local lease_prefix = args.settings.lease_prefix

-- Redis checks only the declared keys before a script starts.
if lease_prefix and redis.acl_check_cmd and #COMMANDS > 0 and not redis.acl_check_cmd('GET', lease_prefix .. 1) then
  refuse('DENIED ~' .. lease_prefix .. '*')
end

function items.number(id)
  return id:match('^%d+') or ''
end

function items.id(number, timestamp)
  local generation = args.settings.resets and redis.call('GET', keys.generation)
  return number .. '-' .. timestamp .. (generation and '-' .. generation or '')
end

-- Returns the id and the blob of the item with that number, if there is one.
function items.read(number)
  local blob = number:find('^%d+$') and redis.call('HGET', keys.data, number)
  if blob then
    return items.id(number, blob:sub(-40):match('"timestamp";i:(%d+);}$') or '0'), blob
  end
end

function items.exists(id)
  return items.read(items.number(id)) == id
end

-- Drupal 7 keeps its counter among the items.
function items.count()
  return redis.call('HLEN', keys.data) - redis.call('HEXISTS', keys.data, 'seq')
end

-- Returns the lease's mark, if the item has a lease, and whether that has yet to end.
function items.lease(number)
  if lease_prefix then
    local mark = stored.string(lease_prefix .. number)
    return mark, mark
  end
  local mark = redis.call('HGET', keys.leave, number)
  return mark, mark and (tonumber(mark) or 0) * 1000 > clock.now
end

-- Returns the mark. PHP asks only whether a lease key exists, so ours can say whose it is.
function items.set_lease(number, owner, lease_ms)
  if lease_prefix then
    redis.call('SET', lease_prefix .. number, owner, 'PX', string.format('%.0f', math.max(lease_ms, 1)))
    return owner
  end
  local mark = tostring(math.ceil((clock.now + lease_ms) / 1000))
  redis.call('HSET', keys.leave, number, mark)
  return mark
end

-- Takes an item out of the claimed list, and returns whether it was there. `is_old` says which end of
-- the list it is likely to be near.
function items.unclaim(number, is_old)
  if lease_prefix then
    redis.call('DEL', lease_prefix .. number)
  else
    redis.call('HDEL', keys.leave, number)
  end
  return redis.call('LREM', keys.claimed, is_old and -1 or 1, number) > 0
end

-- Moves the next item to the claimed list, and returns its id and blob. PHP can leave a number in the
-- line that has no item, or that is there twice; for those it returns false. At the end it returns nil.
function items.pop()
  local number = redis.call('RPOP', keys.unclaimed)
  if not number then
    return nil
  end
  local id, blob = items.read(number)
  local is_taken = id and select(2, items.lease(number)) and redis.call('LPOS', keys.claimed, number)
  if not id or is_taken or redis.call('ZSCORE', keys.abandoned, id) then
    return false
  end
  redis.call('LPUSH', keys.claimed, number)
  redis.call('ZREM', keys.delayed, id)
  redis.call('HDEL', keys.unleased, id)
  return id, blob
end

-- Only the documented layout does this. PHP's producers take a number and use it in a later step, so
-- under them a reset could give one out twice.
function items.reset_if_empty()
  if args.settings.resets and items.count() == 0 and redis.call('DEL', keys.data) == 1 then
    redis.call('DEL', keys.unclaimed, keys.claimed, keys.leave)
    redis.call('SET', keys.generation, (stored.count(redis.call('GET', keys.generation)) or 0) + 1)
  end
end

return items
