-- A queue's last hour and last day, for charts: a hash of slots that are reused.
local clock = require('lib/clock')

local PERIODS = { hour = { slot_ms = 60000, slots = 60 }, day = { slot_ms = 1800000, slots = 48 } }
local KEEP_MS = 25 * 3600 * 1000

-- A slot is its number and its figures, with spaces between. Short values keep the hash compact.
return function(key, used)
  for name, period in pairs(PERIODS) do
    local number = math.floor(clock.now / period.slot_ms)
    local field = name .. ' ' .. number % period.slots
    local before = { (redis.call('HGET', key, field) or ''):match('^' .. number .. ' (%d+) (%d+) (%d+) (%d+)$') }
    local slot = { number }
    for i, figure in ipairs({ 'jobs', 'attempts', 'failures', 'waited_ms' }) do
      slot[i + 1] = ('%.0f'):format((before[i] or 0) + (used[figure] or 0))
    end
    redis.call('HSET', key, field, table.concat(slot, ' '))
  end
  redis.call('PEXPIRE', key, KEEP_MS)
end
