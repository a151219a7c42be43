-- One bounded step of checking a wiki's queue. See include/check_eight.lua.
local args = require('include/args')
local expect = require('include/findings').expect
local keys = require('layout/keys')

local function totals()
  local is_live = redis.call('EXISTS', keys.unclaimed, keys.delayed, keys.claimed) > 0
  local is_listed = redis.call('SISMEMBER', keys.queues_with_jobs, args.settings.member) == 1
  expect(is_listed or not is_live, 's-queuesWithJobs lacks the queue')
end

return require('include/check_eight')({ totals = totals })
