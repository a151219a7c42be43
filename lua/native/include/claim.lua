-- Takes up to `count` ready jobs. Returns their ids, data and attempts.
local clock = require('include/clock')
local eight = require('include/eight')
local index = require('layout/index')
local keys = require('layout/keys')
local policy = require('include/policy')

return function(count)
  local largest = tonumber(redis.call('HGET', keys.state, 'largest')) or eight.CLAIM_BYTES
  if count * largest > eight.CLAIM_BYTES then
    count = eight.count_within_bytes(count)
  end
  local ids, data, attempts = eight.claim(count, clock.stamp)
  if redis.call('EXISTS', keys.unclaimed) == 0 then
    redis.call('SREM', keys.ready, index.queue)
  end
  if #ids > 0 and redis.call('HEXISTS', keys.handlers, index.queue) == 0 then
    policy.store()
  end
  return ids, data, attempts
end
