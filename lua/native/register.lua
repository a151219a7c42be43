-- Adds a tenant or a token, unless its name is taken.
--
-- KEYS: the partition's, then the hash to add to
-- ARGV: name, record (JSON, with a random part)
-- Reply: 1 if the name has this record now, also when the call was sent before; otherwise 0
local args = require('include/args')
local partition = require('layout/partition')

local hash, name, record = KEYS[#KEYS], args.text(), args.text()
partition.begin_adding()
redis.call('HSETNX', hash, name, record)
return redis.call('HGET', hash, name) == record and 1 or 0
