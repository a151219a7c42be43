-- Whether a job has yet to end, without reading its payload.
--
-- ARGV: id
-- Reply: 1 or 0
local args = require('include/args')
local keys = require('native/include/keys')

local id = args.text()
return redis.call('ZSCORE', keys.abandoned, id) and 0 or redis.call('HEXISTS', keys.data, id)
