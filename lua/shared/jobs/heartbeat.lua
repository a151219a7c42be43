-- For jobs that run for long: stores how far they have got, and says which are to be stopped.
--
-- ARGV: for each job that has reported: its lease's token, its id, its progress and its running steps
--       (each JSON; empty: as before)
-- Reply: the claimed ids that have been cancelled
require('lib/guard')
local args = require('lib/args')
local jobs = require('backend/jobs')
local keys = require('lib/keys')
local leases = require('shared/lib/leases')
local maxmemory = require('lib/maxmemory')
local meta = require('shared/lib/meta')
local withdraw = require_optional('backend/withdraw')

local reports = args.rest(function()
  local report = { token = args.text(), id = args.text(), progress = args.optional(), running = args.optional() }
  report.progress = report.progress and cjson.decode(report.progress)
  return report
end)

local held = {}

local function holds(token, id)
  if not held[token] then
    held[token] = {}
    for _, own in ipairs(jobs.held(token, leases.ids(token))) do
      held[token][own] = true
    end
  end
  return held[token][id]
end

for _, report in ipairs(reports) do
  if holds(report.token, report.id) then
    maxmemory.ignore(keys.queue_info)
    local entry = meta.load(report.id)
    entry.progress = report.progress or entry.progress
    entry.running = report.running or entry.running
    meta.store(report.id, entry)
  end
end
return withdraw and redis.call('SMEMBERS', keys.cancelled) or {}
