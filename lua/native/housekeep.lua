-- One bounded step of all that time makes due in a queue. Any daemon may run it at any moment.
--
-- Reply: {delayed jobs made ready, jobs recovered, jobs abandoned, jobs pruned, more is due (0 or 1)}
local add = require('layout/add')
local clock = require('include/clock')
local collections = require('include/collections')
local index = require('layout/index')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local maxmemory = require('include/maxmemory')
local memos = require('include/memos')
local outbox = require('layout/outbox')
local policy = require('include/policy')
local recover = require('include/recover')
local results = require('include/results')
local totals = require('layout/totals')

local function next_due()
  local function first_score(key)
    return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or math.huge
  end
  return math.min(
    outbox.count() > 0 and clock.now or math.huge,
    first_score(keys.delayed),
    first_score(keys.lease_ends),
    first_score(keys.abandoned) + policy.keep_abandoned_ms,
    first_score(keys.memo_ends),
    results.next_due() or math.huge
  )
end

maxmemory.ignore(keys.state)
policy.load()

local promoted = collections.take_up_to(keys.delayed, clock.now)
jobs.place(promoted, 'ready')
local recovered, abandoned = recover()
local pruned = collections.take_up_to(keys.abandoned, clock.now - policy.keep_abandoned_ms)
jobs.finish(pruned)
outbox.drain(add.follow_up)
results.prune()
memos.prune()
totals.commit()

local due = next_due()
redis.call('ZREM', keys.due, index.queue)
if due < math.huge then
  index.mark_due(due)
elseif redis.call('EXISTS', keys.data) == 0 then
  index.retire()
end
return { #promoted, recovered, abandoned, #pruned, due <= clock.now and 1 or 0 }
