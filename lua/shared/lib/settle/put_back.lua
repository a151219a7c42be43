-- Moves claimed jobs that have not succeeded: they are released, snoozed, given back or abandoned. A run that waits
-- has been given its place by its checkpoint.
local jobs = require('backend/jobs')
local records = require('shared/lib/records')

local put_back = {}

local ids = {}
local given_back = {}

local function record_failure(job)
  local recordings = require('shared/lib/recordings')
  require('shared/lib/failures').add(job.id, job.failure)
  if job.recording then
    recordings.keep(job.id, job.recording)
  elseif not job.checkpoint then
    -- A run can end for the failure of a step that an earlier attempt has recorded.
    recordings.forget(job.id)
  end
end

function put_back.add(job)
  if job.action == 'snooze' or job.action == 'give-back' then
    records.refund_attempt(job.id)
  elseif job.failure then
    record_failure(job)
  end

  if job.action == 'give-back' then
    table.insert(given_back, job.id)
    -- A run that has begun can stand for no new job.
    if job.sha1 and not require('shared/lib/meta').load(job.id).saves then
      require('shared/lib/base_queue').register_unless_duplicate(job.id, job.sha1)
    end
  elseif job.action == 'release' or job.action == 'snooze' then
    jobs.move({ job.id }, job.delay_ms > 0 and 'delayed' or 'ready', job.delay_ms)
  elseif job.action ~= 'wait' then
    jobs.move({ job.id }, 'abandoned')
  end
  table.insert(ids, job.id)
end

-- Those that are given back go first together, so that they keep their order.
function put_back.store()
  if #ids > 0 then
    jobs.unclaim(ids)
    jobs.move(given_back, 'next')
  end
end

return put_back
