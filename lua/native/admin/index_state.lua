-- One step of making z-values agree with h-values. Release 0.1.0 writes only the second.
--
-- ARGV: 'add' or 'remove', cursor
-- Reply: the next cursor ('0' at the end)
require('lib/guard')
local args = require('lib/args')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')

-- The scan brings the values along, and each can have 1 MiB.
local STEP = 50

local adds = args.text() == 'add'
local scanned = adds and keys.handler_state or keys.state_keys
local cursor, entries = unpack(redis.call(adds and 'HSCAN' or 'ZSCAN', scanned, args.text(), 'COUNT', STEP))
maxmemory.ignore(keys.totals)
for i = 1, #entries, 2 do
  if adds then
    redis.call('ZADD', keys.state_keys, 0, entries[i])
  elseif redis.call('HEXISTS', keys.handler_state, entries[i]) == 0 then
    redis.call('ZREM', keys.state_keys, entries[i])
    redis.call('ZREM', keys.state_expiries, entries[i])
  end
end
return cursor
