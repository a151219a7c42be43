-- Reads the settlements of an exchange.
--
-- ARGV, to its end, for each lease: token, a count of runs, and the runs.
-- A run of plain successes is 'done', count, the bytes of their data, the ids, and 'kept' and their result records
-- or else ''. Any other run is '', count, and for each job: id, perhaps 'checkpoint' and a checkpoint, perhaps
-- 'recorded' and a recording or 'followed' and its result as a field of JSON, then one of
--   'done', result record            'superseded', result record
--   'release', delay_ms, failure     'abandon', failure           'unreadable', failure
--   'snooze', delay_ms               'give-back', its de-duplication SHA-1 (empty: none)
--   'commit', result record, effects, and for a refusal: delay_ms (empty: abandon), failure without its message
--   'step', a step                   'wait', a wait       (see native/lib/checkpoints.lua)
local args = require('lib/args')

local function read_details(job)
  local action = job.action
  if action == 'done' or action == 'superseded' or action == 'commit' then
    job.record = args.text()
  end
  if action == 'commit' then
    job.effects = require_optional('backend/effects').read()
  end
  if action == 'release' or action == 'snooze' or action == 'commit' then
    job.delay_ms = args.number()
  end
  if action == 'release' or action == 'abandon' or action == 'unreadable' or action == 'commit' then
    job.failure = args.text()
  end
  if action == 'give-back' then
    job.sha1 = args.optional()
  elseif action == 'step' then
    require_optional('backend/checkpoints').read_step(job)
  elseif action == 'wait' then
    require_optional('backend/checkpoints').read_wait(job)
  end
end

local function read_job()
  local job = { id = args.text() }
  job.action = args.text()
  if job.action == 'checkpoint' then
    job.checkpoint = require_optional('backend/checkpoints').read()
    job.action = args.text()
  end
  if job.action == 'recorded' then
    job.recording = args.text()
    job.action = args.text()
  elseif job.action == 'followed' then
    job.result_field = args.text()
    job.action = args.text()
  end
  read_details(job)
  return job
end

-- Plain successes stay in ARGV, because a table for each would cost more than the rest of its settlement.
local function read_run()
  local are_successes = args.optional()
  if not are_successes then
    return { jobs = args.list(read_job) }
  end
  local run = { count = args.number(), bytes = args.number() }
  run.first_id = args.skip(run.count)
  run.first_record = args.optional() and args.skip(run.count)
  return run
end

-- Returns {token, runs} for each lease.
return function()
  return args.rest(function() return { token = args.text(), runs = args.list(read_run) } end)
end
