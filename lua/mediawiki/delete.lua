-- Deletes a queue's jobs, and our records of them. Running jobs lose their leases.
--
-- Own KEYS: receipt
-- ARGV: call
-- Reply: the number of jobs deleted
local args = require('include/args')
local index = require('layout/index')
local keys = require('layout/keys')
local maxmemory = require('include/maxmemory')
local receipt = require('include/receipt')

return receipt.once(keys.own(1), args.number(), function()
  local count = redis.call('HLEN', keys.data)
  maxmemory.ignore(keys.state)
  redis.call('UNLINK', keys.of_jobs())
  index.retire()
  return count
end)
