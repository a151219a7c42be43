-- Chooses jobs by their batch and their order key.
--
-- A filter has: batch, order_key, order (that key's SHA-1)
local keys = require('lib/keys')
local lookup = require('native/lib/lookup')
local meta = require('shared/lib/meta')
local order = require('native/lib/order')
local results = require('shared/lib/results')
local stored = require('lib/stored')

local filter = {}

-- Those at positions `first` to `last` among the key's holders in that place.
local function holders_in(place, key, first, last)
  local ids = {}
  for _, id in ipairs(order.holders(key)) do
    ids[#ids + 1] = lookup.place_of(id) == place and id or nil
  end
  return { unpack(ids, first + 1, math.min(last + 1, #ids)) }
end

-- As `lookup.list`, but it passes over what cannot have the order key. Positions then count within that key.
function filter.list(asked, place, first, last)
  if asked.order and place == 'waiting' then
    local before = redis.call('ZLEXCOUNT', keys.waiting, '-', '(' .. asked.order)
    local count = redis.call('ZLEXCOUNT', keys.waiting, order.range(asked.order))
    return first < count and lookup.list(place, before + first, before + math.min(last, count - 1))
      or holders_in(place, asked.order, first - count, last - count)
  elseif asked.order and place ~= 'abandoned' and #holders_in(place, asked.order, 0, 0) == 0 then
    return {}
  end
  return lookup.list(place, first, last)
end

-- Also returns how many bytes it has read.
function filter.matches(asked, id, place)
  if not asked.batch and not asked.order then
    return true, 0
  end
  local record = place == 'ended' and (results.get(id) or '')
  local entry = record and stored.record(record:match('^%d+([^\n]+)'), { info = 'table' }) or meta.load(id)
  local info = entry.info or {}
  return (not asked.batch or asked.batch == (entry.batch or info.batch))
    and (not asked.order or asked.order == entry.order or asked.order_key == info.order_key), #(record or '')
end

return filter
