-- Commands on many ids at once, up to about 2,000.
local collections = {}

-- How many entries one step of housekeeping takes from a key.
collections.STEP = 500

function collections.reversed(ids)
  local reversed = {}
  for i, id in ipairs(ids) do
    reversed[#ids + 1 - i] = id
  end
  return reversed
end

function collections.add_scored(key, ids, score)
  local entries = {}
  for i, id in ipairs(ids) do
    entries[2 * i - 1], entries[2 * i] = score, id
  end
  redis.call('ZADD', key, unpack(entries))
end

function collections.scored_up_to(key, score)
  return redis.call('ZRANGEBYSCORE', key, '-inf', score, 'LIMIT', 0, collections.STEP)
end

function collections.take_up_to(key, score)
  local ids = collections.scored_up_to(key, score)
  if #ids > 0 then
    redis.call('ZREM', key, unpack(ids))
  end
  return ids
end

-- Positions `first` to `last` of a list that is taken from at the right, counted from there.
function collections.from_the_right(key, first, last)
  return collections.reversed(redis.call('LRANGE', key, -last - 1, -first - 1))
end

return collections
