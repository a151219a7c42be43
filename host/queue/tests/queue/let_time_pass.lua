-- Moves stored times back.
--
-- KEYS: the list of results, then sorted sets that are scored by time
-- ARGV: milliseconds

-- A removal first lets the rest run over `maxmemory`.
redis.call('ZREM', KEYS[2], '')
for position, entry in ipairs(redis.call('LRANGE', KEYS[1], 0, -1)) do
  redis.call('LSET', KEYS[1], position - 1, string.format('%013.0f', entry:sub(1, 13) - ARGV[1]) .. entry:sub(14))
end
for i = 2, #KEYS do
  for _, member in ipairs(redis.call('ZRANGE', KEYS[i], 0, -1)) do
    redis.call('ZINCRBY', KEYS[i], -ARGV[1], member)
  end
end
