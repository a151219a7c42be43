-- Replaces fields of a hash, each unless somebody has changed or removed it since it was read.
--
-- Own KEYS: the hash
-- ARGV, for each field: its name, what the caller read, the new value
local args = require('lib/args')
local guard = require('lib/guard')
local keys = require('lib/keys')

local hash = keys.own(1)
local fields = args.rest(function() return { name = args.text(), old = args.text(), new = args.text() } end)
guard.expect('hash', hash)
for _, field in ipairs(fields) do
  if redis.call('HGET', hash, field.name) == field.old then
    redis.call('HSET', hash, field.name, field.new)
  end
end
