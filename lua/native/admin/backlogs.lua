-- One step of going through the order keys that jobs hold.
--
-- ARGV: cursor
-- Reply: {next cursor ('0' at the end), for each key
--   {its SHA-1, jobs that wait, jobs that hold it, the first of those}}
local args = require('lib/args')
local collections = require('lib/collections')
local keys = require('lib/keys')
local order = require('native/lib/order')

local count = math.ceil(collections.STEP / order.concurrency())
local cursor, fields = unpack(redis.call('HSCAN', keys.order, args.text(), 'COUNT', count))
local backlogs = {}
for i = 1, #fields, 2 do
  local holders = order.split(fields[i + 1])
  local waiting = redis.call('ZLEXCOUNT', keys.waiting, order.range(fields[i]))
  backlogs[#backlogs + 1] = { fields[i], waiting, #holders, holders[1] or '' }
end
return { cursor, backlogs }
