-- The rate of each order key. Its recent claims are a field that expires, so an idle key costs nothing.
local expiring_fields = require('shared/lib/expiring_fields')
local limits = require('shared/lib/limits')
local rate = require('shared/lib/rate')

local key_rates = {}

local loaded = {}
local changed = {}

-- The ms until the key's rate allows a claim, or false if it does now.
function key_rates.wait_ms(key)
  loaded[key] = loaded[key] or rate.decode(expiring_fields.get('rate:' .. key), limits.key_rate)
  return (select(2, rate.room(loaded[key], limits.key_rate)))
end

-- Counts a claim if the rate allows one. Returns as `wait_ms` does.
function key_rates.claim(key)
  local wait_ms = key_rates.wait_ms(key)
  if not wait_ms then
    rate.add(loaded[key], limits.key_rate, 1)
    changed[key] = true
  end
  return wait_ms
end

function key_rates.store()
  for key in pairs(changed) do
    expiring_fields.set('rate:' .. key, rate.encode(loaded[key]), limits.key_rate.period_ms)
  end
end

return key_rates
