-- Reply: {ready, delayed, claimed, abandoned, claimed with nothing that would ever release them, waiting, done, nil, 0}
local keys = require('lib/keys')
local lookup = require('backend/lookup')

local ready, delayed, claimed, abandoned, stranded = lookup.count()
local done = tonumber(redis.call('HGET', keys.queue_info, 'done')) or 0
return { ready, delayed, claimed, abandoned, stranded or 0, 0, done, false, 0 }
