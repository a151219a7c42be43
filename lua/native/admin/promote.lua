-- Makes one delayed job ready now.
--
-- Own KEYS: receipt
-- ARGV: call, id
-- Reply: 1, or 0 if it is not delayed or is a run that sleeps
local args = require('lib/args')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local meta = require('shared/lib/meta')
local ready_lists = require('native/lib/ready_lists')
local receipt = require('lib/receipt')

local call = args.number()
local id = args.text()
return receipt.once(keys.own(1), call, function()
  maxmemory.ignore(keys.queue_info)
  if not redis.call('ZSCORE', keys.delayed, id) or meta.load(id).sleeps then
    return 0
  end
  ready_lists.promote({ id })
  return 1
end)
