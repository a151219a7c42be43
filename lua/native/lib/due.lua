-- When a queue's housekeeping is next due.
local clock = require('lib/clock')
local deadlines = require('native/lib/deadlines')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local messages = require('native/lib/runs/messages')
local order = require('native/lib/order')
local policy = require('shared/lib/policy')
local results = require('shared/lib/results')

local due = {}

local function first_score(key)
  return tonumber(redis.call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]) or math.huge
end

-- Writes that time into the index, and returns it. A queue that holds nothing is retired, so call it after
-- `totals.commit`.
function due.update()
  local has_work = follow_ups.count() + messages.count() > 0 or order.is_being_repaired() or journal.has_unused()
  local time = math.min(
    has_work and clock.now or math.huge,
    first_score(keys.delayed),
    first_score(keys.awaiting),
    first_score(keys.lease_ends),
    first_score(keys.abandoned) + policy.keep_abandoned_ms,
    first_score(keys.expiring_ends),
    deadlines.next_due(),
    results.next_due() or math.huge
  )
  redis.call('ZREM', keys.due, index.queue)
  if time < math.huge then
    index.mark_due(time)
  elseif redis.call('EXISTS', keys.data) == 0 then
    index.retire()
  end
  return time
end

return due
