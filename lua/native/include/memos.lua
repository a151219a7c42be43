-- Hash fields that expire, which Redis itself offers only from 7.4: idempotency keys, and the results
-- that a producer waits for.
local clock = require('include/clock')
local index = require('native/include/index')
local keys = require('native/include/keys')

local memos = {}

function memos.get(name)
  local ends = redis.call('ZSCORE', keys.memo_ends, name)
  return ends and tonumber(ends) > clock.now and redis.call('HGET', keys.memos, name)
end

function memos.set(name, value, keep_ms)
  redis.call('HSET', keys.memos, name, value)
  redis.call('ZADD', keys.memo_ends, clock.now + keep_ms, name)
  index.mark_due(clock.now + keep_ms)
end

function memos.prune(limit)
  local names = redis.call('ZRANGEBYSCORE', keys.memo_ends, '-inf', clock.now, 'LIMIT', 0, limit)
  if #names > 0 then
    redis.call('HDEL', keys.memos, unpack(names))
    redis.call('ZREM', keys.memo_ends, unpack(names))
  end
end

return memos
