-- The hot path: settles the jobs that have finished, then claims the next ones.
--
-- ARGV: token, count, lease_ms, handler (as the caller knows it; empty to claim whatever is deployed),
--       policy, settlements (see include/settle.lua)
-- Reply: {now, lost ids, claimed jobs (see include/claim.lua), jobs still ready, handler changed (0 or 1)}
--        Nothing new is claimed for a handler that has changed.
local args = require('include/args')
local claim = require('native/include/claim')
local clock = require('include/clock')
local index = require('native/include/index')
local keys = require('native/include/keys')
local maxmemory = require('include/maxmemory')
local policy = require('native/include/policy')
local settle = require('native/include/settle')

local token, count, lease_ms, handler = args.text(), args.number(), args.number(), args.optional()
policy.read()
maxmemory.ignore(keys.state)

local lost = settle()
local changed = handler and redis.call('HGET', keys.handlers, index.queue) ~= handler
local claimed = claim(token, changed and 0 or count, lease_ms)
return { clock.now, lost, claimed, redis.call('LLEN', keys.unclaimed), changed and 1 or 0 }
