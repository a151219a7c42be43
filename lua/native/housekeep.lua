-- One bounded step of all that time makes due in a queue. Any daemon may run it at any moment.
--
-- Reply: {delayed jobs made ready, jobs recovered, jobs abandoned, jobs pruned, more is due (0 or 1)}
local clock = require('include/clock')
local failures = require('include/failures')
local index = require('native/include/index')
local jobs = require('native/include/jobs')
local keys = require('native/include/keys')
local leases = require('native/include/leases')
local maxmemory = require('include/maxmemory')
local memos = require('native/include/memos')
local policy = require('native/include/policy')
local results = require('native/include/results')

local STEP = 500

-- A job whose lease ran out may never have started, so it gets this many claims whatever its policy.
local MIN_CLAIMS = 3

local function take_older(key, time)
  local ids = redis.call('ZRANGEBYSCORE', key, '-inf', time, 'LIMIT', 0, STEP)
  if #ids > 0 then
    redis.call('ZREM', key, unpack(ids))
  end
  return ids
end

local function recover_expired_leases()
  local recovered, abandoned = {}, {}
  for _, token in ipairs(redis.call('ZRANGEBYSCORE', keys.lease_ends, '-inf', clock.now, 'LIMIT', 0, STEP)) do
    for _, id in ipairs(leases.ids(token)) do
      local attempt = tonumber(redis.call('HGET', keys.attempts, id)) or 0
      failures.add_expired_lease(keys.failures, id, attempt, tonumber(redis.call('ZSCORE', keys.claimed, id)))
      redis.call('ZREM', keys.claimed, id)
      table.insert(attempt >= math.max(policy.max_attempts, MIN_CLAIMS) and abandoned or recovered, id)
    end
    leases.set_ids(token, {})
    if #recovered + #abandoned >= STEP then
      break
    end
  end
  jobs.place(recovered, 'next')
  jobs.place(abandoned, 'abandoned')
  return #recovered, #abandoned
end

local function next_due()
  local function first_score(key)
    return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or math.huge
  end
  return math.min(
    first_score(keys.delayed),
    first_score(keys.lease_ends),
    first_score(keys.abandoned) + policy.keep_abandoned_ms,
    first_score(keys.memo_ends),
    results.next_due() or math.huge
  )
end

maxmemory.ignore(keys.state)
policy.load()

local promoted = take_older(keys.delayed, clock.now)
jobs.place(promoted, 'ready')
local recovered, abandoned = recover_expired_leases()
local pruned = take_older(keys.abandoned, clock.now - policy.keep_abandoned_ms)
jobs.finish(pruned)
results.prune()
memos.prune(STEP)

local due = next_due()
redis.call('ZREM', keys.due, index.queue)
if due < math.huge then
  index.mark_due(due)
elseif redis.call('EXISTS', keys.data) == 0 then
  index.retire()
end
return { #promoted, recovered, abandoned, #pruned, due <= clock.now and 1 or 0 }
