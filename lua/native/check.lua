-- One bounded step of checking a queue's invariants. See include/check_eight.lua.
local expect = require('include/findings').expect
local index = require('layout/index')
local keys = require('layout/keys')
local leases = require('include/leases')
local policy = require('include/policy')
local results = require('include/results')

local function is_in(place, id)
  return redis.call('ZSCORE', keys[place], id)
end

-- Reads every lease at once: there are only as many claimed jobs as the daemons can hold.
local function check_leases()
  local leased, count = {}, 0
  for _, token in ipairs(redis.call('HKEYS', keys.leases)) do
    expect(is_in('lease_ends', token), 'lease %s never ends', token)
    for _, id in ipairs(leases.ids(token)) do
      expect(not leased[id], 'job %s is under two leases', id)
      expect(is_in('claimed', id), 'job %s has a lease but is not claimed', id)
      leased[id], count = true, count + 1
    end
  end
  local claimed = redis.call('ZCARD', keys.claimed)
  expect(count == claimed, '%d jobs are claimed but %d have a lease', claimed, count)
end

local function check_index()
  local stored, ready = redis.call('HLEN', keys.data), redis.call('LLEN', keys.unclaimed)
  local is_marked_ready = redis.call('SISMEMBER', keys.ready, index.queue) == 1
  expect(is_marked_ready == (ready > 0), 's-ready disagrees with the %d ready jobs', ready)
  expect(stored == 0 or redis.call('SISMEMBER', keys.queues, index.queue) == 1, 's-queues lacks the queue')

  policy.load()
  local due = tonumber(is_in('due', index.queue)) or math.huge
  local waits = { delayed = 0, lease_ends = 0, memo_ends = 0, abandoned = policy.keep_abandoned_ms }
  for name, wait_ms in pairs(waits) do
    local first = redis.call('ZRANGE', keys[name], 0, 0, 'WITHSCORES')[2]
    expect(not first or due <= first + wait_ms, 'z-due is later than the first entry of %s', keys[name])
  end
  expect(due < math.huge or not results.next_due(), 'z-due lacks the queue, which has results to prune')
end

return require('include/check_eight')(function()
  check_leases()
  check_index()
end)
