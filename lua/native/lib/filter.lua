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

local function has_holder_in(place, key)
  for _, id in ipairs(order.holders(key)) do
    local found = 'ready'
    for _, other in ipairs({ 'delayed', 'claimed' }) do
      found = redis.call('ZSCORE', keys[other], id) and other or found
    end
    if found == place then
      return true
    end
  end
end

-- As `lookup.list`, but it passes over what cannot have the order key. Positions then count within that key.
function filter.list(asked, place, first, last)
  if asked.order and place == 'waiting' then
    local before = redis.call('ZLEXCOUNT', keys.waiting, '-', '(' .. asked.order)
    last = math.min(last, redis.call('ZLEXCOUNT', keys.waiting, order.range(asked.order)) - 1)
    return first <= last and lookup.list(place, before + first, before + last) or {}
  elseif asked.order and place ~= 'abandoned' and not has_holder_in(place, asked.order) then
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
