-- Reads jobs: one by id, or a page of those in one place, in the order they will leave it (results:
-- newest first). A page ends early with the job that takes it past the byte limit.
--
-- ARGV: 'id', id    or    'ready' | 'delayed' | 'waiting' | 'claimed' | 'abandoned' | 'ended', offset, count,
--       a filter (JSON; empty: none; see native/lib/filter.lua)
-- Reply: {how many positions were read, for each job {id, place, its time there, record, attempts, failures, meta,
--        files, whether it has a journal (0 or 1)}}
local args = require('lib/args')
local collections = require('lib/collections')
local job_files = require_optional('backend/job_files')
local journal = require_optional('backend/runs/journal')
local keys = require('lib/keys')
local lookup = require('backend/lookup')
local records = require('shared/lib/records')
local results = require('shared/lib/results')

local asked_place = args.text()
local id_or_first = args.text()
local count = args.number() or 1
local asked = args.optional()
asked = asked and cjson.decode(asked)
local filter = asked and require_optional('backend/filter')

local function chosen_ids()
  if asked_place == 'id' then
    return { id_or_first }
  end
  local first = tonumber(id_or_first)
  local last = first + (filter and collections.STEP or count) - 1
  if asked_place == 'ended' then
    return results.newest(first, last)
  end
  return filter and filter.list(asked, asked_place, first, last) or lookup.list(asked_place, first, last)
end

-- Returns the job's part of the reply and its size, or nothing if the job has gone.
local function describe(id)
  local place, time, record = lookup.locate(id)
  if not record then
    place = 'ended'
    time = false
    record = results.get(id)
  end
  if record then
    local failures = redis.call('HGET', keys.failures, id) or ''
    local files = job_files and job_files.list(id) or ''
    local job = { id, place, time, record, records.attempts(id), failures, redis.call('HGET', keys.meta, id), files }
    job[#job + 1] = journal and journal.exists(id) and 1 or 0
    return job, #record + #failures + #files
  end
end

local read = 0
local found = {}
local bytes = 0
for _, id in ipairs(chosen_ids()) do
  read = read + 1
  local matches, size = true, 0
  if filter then
    matches, size = filter.matches(asked, id, asked_place)
  end
  if matches then
    found[#found + 1], size = describe(id)
  end
  bytes = bytes + (size or 0)
  if #found == count or bytes >= collections.STEP_BYTES then
    break
  end
end
return { read, found }
