-- Makes abandoned jobs ready again, with all their attempts. Their failures stay on record.
--
-- Own KEYS: receipt
-- ARGV: call, then 'one', id
--             or   'all', latest time of abandonment to include (empty: now); takes one bounded step
-- Reply: {jobs retried, now}
local args = require('include/args')
local clock = require('include/clock')
local collections = require('include/collections')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local maxmemory = require('include/maxmemory')
local receipt = require('include/receipt')
local totals = require('layout/totals')

local function chosen_ids()
  if args.text() == 'all' then
    return collections.scored_up_to(keys.abandoned, jobs.score(args.number() or clock.now))
  end
  local id = args.text()
  return redis.call('ZSCORE', keys.abandoned, id) and { id } or {}
end

return receipt.once(keys.own(1), args.number(), function()
  maxmemory.ignore(keys.state)
  local ids = chosen_ids()
  if #ids > 0 then
    redis.call('ZREM', keys.abandoned, unpack(ids))
    redis.call('HDEL', keys.attempts, unpack(ids))
    jobs.revive(ids)
    totals.commit()
  end
  return { #ids, clock.now }
end)
