-- Gathers the claimed jobs that have succeeded or were superseded, so that they are acknowledged together.
local jobs = require('backend/jobs')
local keys = require('lib/keys')
local policy = require('shared/lib/policy')
local results = require('shared/lib/results')
local stored = require('lib/stored')

-- `bytes` is the size of their data, for as long as that is known without asking.
local acknowledge = { ids = {}, records = {}, bytes = 0 }

-- By position, for the jobs that are more than plain successes.
local settlements = {}
local superseded = 0
local without_entries = 0

function acknowledge.add(job)
  local position = #acknowledge.ids + 1
  acknowledge.ids[position] = job.id
  acknowledge.records[position] = job.record
  settlements[position] = job
  acknowledge.bytes = nil
  superseded = superseded + (job.action == 'superseded' and 1 or 0)
end

-- With nil, the size is no longer known.
function acknowledge.add_bytes(bytes)
  acknowledge.bytes = bytes and acknowledge.bytes and acknowledge.bytes + bytes
end

-- A whole run of plain successes, as shared/lib/settle/read.lua has read it.
function acknowledge.add_run(run)
  local ids, records, arguments = acknowledge.ids, acknowledge.records, ARGV
  local next_position, first_id, first_record = #ids + 1, run.first_id, run.first_record
  for offset = 0, run.count - 1 do
    ids[next_position + offset] = arguments[first_id + offset]
    records[next_position + offset] = first_record and arguments[first_record + offset] or ''
  end
  acknowledge.add_bytes(run.bytes)
  without_entries = without_entries + (run.has_no_entries and run.count or 0)
end

local function state_of(position)
  local job = settlements[position]
  return job and job.action or 'done', job and job.result_field
end

function acknowledge.store()
  local ids = acknowledge.ids
  if #ids > 0 then
    ids.have_no_entries = without_entries == #ids
    jobs.unclaim(ids)
    results.keep(ids, acknowledge.records)
    jobs.finish(ids, policy.keep_results > 0, state_of, acknowledge.bytes)
    stored.increment(keys.queue_info, 'done', #ids - superseded)
  end
end

return acknowledge
