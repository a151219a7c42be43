-- Makes abandoned jobs ready again, with all their attempts. Their failures stay on record.
local jobs = require('layout/jobs')
local keys = require('layout/keys')

return function(ids)
  redis.call('ZREM', keys.abandoned, unpack(ids))
  redis.call('HDEL', keys.attempts, unpack(ids))
  jobs.revive(ids)
end
