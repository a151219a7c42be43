-- Extends leases. One that has run out but has not been recovered yet is still its holder's.
--
-- ARGV: lease_ms, tokens
-- Reply: the tokens that hold nothing any more
local args = require('include/args')
local keys = require('native/include/keys')
local leases = require('native/include/leases')
local maxmemory = require('include/maxmemory')

local lease_ms, lost = args.number(), {}
maxmemory.ignore(keys.state)

while args.remain() do
  local token = args.text()
  if redis.call('HEXISTS', keys.leases, token) == 1 then
    leases.extend(token, lease_ms)
  else
    lost[#lost + 1] = token
  end
end
return lost
