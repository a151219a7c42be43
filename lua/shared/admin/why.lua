-- What stands between a job and its claim, within its queue.
--
-- ARGV: id, limits (see shared/lib/limits.lua)
-- Reply: {ready jobs ahead of it, whether there may be more (0 or 1), the holder of its order key (or nil),
--        jobs claimed, ms until the rate allows one (or nil), the same for its order key's rate}
local args = require('lib/args')
local key_rates = require_optional('backend/key_rates')
local keys = require('lib/keys')
local limits = require('shared/lib/limits')
local lookup = require('backend/lookup')
local meta = require('shared/lib/meta')

local LOOK_AT = 100000

local id = args.text()
limits.read()
local entry = meta.load(id)
local list = entry.priority and keys[entry.priority] or keys.unclaimed

local ahead = 0
for _, earlier in ipairs(keys.high and { keys.high, keys.unclaimed, keys.low } or {}) do
  if earlier == list then
    break
  end
  ahead = ahead + redis.call('LLEN', earlier)
end
-- Drupal's list has only the number that an id begins with.
local member = keys.counter and id:match('^%d+') or id
local position = redis.call('LPOS', list, member, 'RANK', -1, 'MAXLEN', LOOK_AT)
local length = redis.call('LLEN', list)
ahead = ahead + (position and length - 1 - position or math.min(length, LOOK_AT))

local _, _, claimed = lookup.count()
local holder = entry.turn and (redis.call('HGET', keys.order, entry.order) or ''):match('%S+')
local _, wait_ms = limits.room(claimed)
local key_wait_ms = entry.order and limits.key_rate and key_rates.wait_ms(entry.order)
return { ahead, position and 0 or 1, holder or false, claimed, wait_ms, key_wait_ms or false }
