-- What a run adds to its journal: with a finished step, when it begins to wait, and with any other settlement.
--
-- ARGV of a checkpoint: its number among the run's, the run's version, lines
--      of a step: effects (see effects.lua), the list of the files in /out (JSON; empty: as before),
--                 the children that it waits for (see runs/children.lua; empty: as before)
--      of a wait: 'sleep' | 'retry' | 'wait', until_ms (empty: no end), received, wake_at (empty: none),
--                 the failure of a step (empty: none), and for a refusal a failure without its message
local args = require('lib/args')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local totals = require('native/lib/totals')
local versions = require('native/lib/runs/versions')

local checkpoints = {}

local NO_ROOM = "its journal would take the tenant past its quota `max_stored_bytes`; let jobs finish or purge some, "
  .. 'or have the operator raise the quota'
-- So much of an ending is kept whatever the quota.
local SMALL_BYTES = 1024

function checkpoints.read()
  return { number = args.number(), version = args.text(), lines = args.text() }
end

function checkpoints.read_step(job)
  job.effects = args.optional() and require('native/lib/effects').read()
  job.files = args.optional()
  job.children = args.optional()
end

function checkpoints.read_wait(job)
  job.wait = { kind = args.text(), until_ms = args.number(), received = args.number(), wake_at = args.number() }
  job.failure = args.optional()
  job.refusal = args.text()
end

local function append(id, entry, checkpoint)
  journal.append(id, entry, checkpoint.lines)
  versions.set(entry, checkpoint.version)
  entry.saves = checkpoint.number
  entry.running, entry.sleeps, entry.wake_at = nil, nil, nil
end

-- A failover can take away a checkpoint that the daemon was told of. The run must then resume from what is stored.
local function follows_the_last(entry, checkpoint)
  return checkpoint.number == (entry.saves or 0) + 1
end

-- For a job that stays claimed. Returns 'stored', 'lost', 'conflict', or 'refused' and the reason.
function checkpoints.store_step(job)
  local entry = meta.load(job.id)
  if job.checkpoint.number == entry.saves then
    return 'stored'
  elseif not follows_the_last(entry, job.checkpoint) then
    return 'lost'
  elseif totals.is_past_margin(#job.checkpoint.lines) then
    return 'refused', NO_ROOM
  elseif job.files and require('native/lib/files').find_missing(job.files) then
    return 'refused', 'one of its files was removed before it could be stored'
  end
  if job.effects then
    local verdict, reason = require('native/lib/effects').commit(job.effects, job.id, 0)
    if verdict ~= 'committed' then
      return verdict, reason
    end
  end
  if job.files then
    require('native/lib/job_files').set(job.id .. ' steps', job.files)
  end
  if job.children then
    require('native/lib/runs/children').set(job.id, job.children)
  end
  append(job.id, entry, job.checkpoint)
  meta.store(job.id, entry)
  -- Each step has the attempts for itself.
  redis.call('HSET', keys.attempts, job.id, 1)
  return 'stored'
end

-- For a job that is settled. It may turn the settlement into another.
function checkpoints.store_last(job)
  local entry = meta.load(job.id)
  local has_room = not totals.is_past_margin(#job.checkpoint.lines)
  if not follows_the_last(entry, job.checkpoint) then
    job.action = 'give-back'
  elseif job.wait and not has_room then
    local failure = cjson.decode(job.refusal)
    failure.message = NO_ROOM
    job.action, job.failure = 'abandon', cjson.encode(failure)
  elseif has_room or #job.checkpoint.lines <= SMALL_BYTES then
    append(job.id, entry, job.checkpoint)
    if job.wait then
      redis.call('HDEL', keys.attempts, job.id)
      require('native/lib/runs/waits').begin(job.id, entry, job.wait)
    end
    meta.store(job.id, entry)
  end
end

return checkpoints
