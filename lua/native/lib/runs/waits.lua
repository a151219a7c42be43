-- Runs that have given up their slot. One that only sleeps, or waits for a step's retry, is delayed. One that waits for
-- a signal or for children is in z-awaiting, by the time at which it goes on without them.
--
-- The job's entry has: received (how many signals and children's endings its journal has), urgent (that count at the
-- last signal or failure), and while it waits: wake_at (the count that wakes it), sleeps
local clock = require('lib/clock')
local index = require('native/lib/index')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local ready_lists = require('native/lib/ready_lists')

local waits = {}

local function make_ready(id, entry)
  entry.wake_at = nil
  entry.ready_ms = clock.now
  ready_lists.admit(id, nil, entry)
end

-- `wait` is as checkpoints.lua reads it. The caller stores the entry.
function waits.begin(id, entry, wait)
  -- It is lower only after damage or a failover.
  entry.received = wait.received > (entry.received or 0) and wait.received or entry.received
  entry.wake_at = wait.wake_at
  local has_arrived = (entry.urgent or 0) > wait.received or (entry.received or 0) >= (wait.wake_at or math.huge)
  if (wait.kind == 'wait' and has_arrived) or (wait.until_ms or math.huge) <= clock.now then
    make_ready(id, entry)
  elseif wait.kind == 'wait' then
    local until_ms = wait.until_ms and math.min(wait.until_ms, entry.deadline_ms or math.huge) or entry.deadline_ms
    redis.call('ZADD', keys.awaiting, until_ms or '+inf', id)
    if until_ms then
      index.mark_due(until_ms)
    end
  else
    entry.sleeps = wait.kind == 'sleep' or nil
    ready_lists.add_at(id, wait.until_ms, entry)
  end
end

-- Adds a signal or a child's ending to the journal, and wakes the run if it has waited for that. The caller stores
-- the entry.
function waits.receive(id, entry, line, is_urgent)
  journal.append(id, entry, line)
  entry.received = (entry.received or 0) + 1
  entry.urgent = is_urgent and entry.received or entry.urgent
  local is_enough = is_urgent or entry.received >= (entry.wake_at or math.huge)
  if is_enough and redis.call('ZREM', keys.awaiting, id) == 1 then
    make_ready(id, entry)
  end
end

return waits
