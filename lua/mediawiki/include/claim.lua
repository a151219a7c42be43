-- Takes up to `count` ready jobs, as MediaWiki's pop does. Returns their ids, data and attempts.
local clock = require('include/clock')
local eight = require('include/eight')
local index = require('layout/index')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local owners = require('include/owners')
local policy = require('include/policy')

return function(count, token)
  local ids, data = {}, {}
  eight.pop(keys.unclaimed, eight.count_within_bytes(keys.unclaimed, count), ids, data)
  local attempts = eight.mark_claimed(ids, jobs.score(clock.now))
  if #ids > 0 then
    redis.call('SETNX', keys.format, '1')
    owners.set(ids, token, attempts)
    policy.store()
    index.mark_known()
  end
  return ids, data, attempts
end
