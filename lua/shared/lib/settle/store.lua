-- Stores what became of claimed jobs, as shared/lib/settle/read.lua has read it.
--
-- Returns a report of the jobs for which that was not what their settlements said. A run whose step is lost, has a
-- conflict or is refused stays claimed.
--   lost       their token no longer holds them, and nothing is written
--   cancelled  they were cancelled meanwhile, and end so
--   conflicts  the state that they read has changed, so they run again, unless they are refused too
--   refused    their effects were refused: ids and reasons, alternating
--   unsettled  a producer has begun to wait for the result, which the settlement lacks; it is to be sent again
local acknowledge = require('shared/lib/settle/acknowledge')
local jobs = require('backend/jobs')
local leases = require('shared/lib/leases')
local limits = require('shared/lib/limits')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local put_back = require('shared/lib/settle/put_back')
local withdraw = require_optional('backend/withdraw')

local report = { lost = {}, cancelled = {}, conflicts = {}, refused = {}, unsettled = {} }
local is_cancelled = withdraw and withdraw.marked() or {}

-- Returns whether the settlement is to be stored. `lease` is as `open` returns it.
local function take(lease, id, record)
  if not lease.holds[id] then
    table.insert(report.lost, id)
    return false
  elseif record == '' and lease.is_awaited[id] and not is_cancelled[id] then
    table.insert(report.unsettled, id)
    return false
  end
  lease.holds[id] = nil
  if is_cancelled[id] then
    table.insert(report.cancelled, id)
  end
  return not is_cancelled[id]
end

local function store_step(lease, job)
  local verdict, reason = 'lost', nil
  if lease.holds[job.id] and not is_cancelled[job.id] then
    verdict, reason = require_optional('backend/checkpoints').store_step(job)
  end
  if verdict == 'lost' or verdict == 'conflict' then
    table.insert(verdict == 'lost' and report.lost or report.conflicts, job.id)
  elseif verdict == 'refused' then
    table.insert(report.refused, job.id)
    table.insert(report.refused, reason)
  end
end

local function settle_one(job)
  if job.checkpoint then
    require_optional('backend/checkpoints').store_last(job)
  end
  if job.action == 'commit' then
    require('shared/lib/settle/commit')(job, #acknowledge.ids + 1, report)
  elseif job.action == 'superseded' or job.action == 'unreadable' then
    limits.refund(limits.exist() and jobs.claimed_at(job.id) or 0)
  end
  if job.action == 'done' or job.action == 'superseded' then
    acknowledge.add(job)
  else
    put_back.add(job)
  end
end

local function settle_successes(lease, run)
  local taken = 0
  for offset = 0, run.count - 1 do
    local id = ARGV[run.first_id + offset]
    local record = run.first_record and ARGV[run.first_record + offset] or ''
    if take(lease, id, record) then
      taken = taken + 1
      acknowledge.ids[#acknowledge.ids + 1] = id
      acknowledge.records[#acknowledge.ids] = record
    end
  end
  acknowledge.add_bytes(taken == run.count and run.bytes or nil)
end

-- The hot path. Returns false and changes nothing unless all are plain successes that need no second look.
local function settle_in_bulk(of_lease)
  if not jobs.are_always_held or next(is_cancelled) then
    return false
  end
  local rows = {}
  for i, run in ipairs(of_lease.runs) do
    if run.jobs then
      return false
    end
    local last_id = run.first_id + run.count - 1
    rows[i] = table.concat(ARGV, '\n', run.first_id, last_id)
    run.has_no_entries = not meta.may_have_among(rows[i], run.count)
    local may_lack_a_result = policy.keep_results == 0 and not run.has_no_entries
    if may_lack_a_result and next(meta.awaited({ unpack(ARGV, run.first_id, last_id) })) then
      return false
    end
  end
  if not leases.remove_rows(of_lease.token, rows) then
    return false
  end
  for _, run in ipairs(of_lease.runs) do
    acknowledge.add_run(run)
  end
  return true
end

local function open(token)
  local ids = jobs.held(token, leases.ids(token))
  local holds = {}
  for i = 1, #ids do
    holds[ids[i]] = true
  end
  return { token = token, ids = ids, holds = holds, is_awaited = policy.keep_results == 0 and meta.awaited(ids) or {} }
end

local function close(lease)
  local still_held = {}
  for i = 1, next(lease.holds) and #lease.ids or 0 do
    if lease.holds[lease.ids[i]] then
      still_held[#still_held + 1] = lease.ids[i]
    end
  end
  if #still_held == 0 or #still_held < #lease.ids then
    leases.set_ids(lease.token, still_held)
  end
end

local function settle_each(of_lease)
  local lease = open(of_lease.token)
  for _, run in ipairs(of_lease.runs) do
    if not run.jobs then
      settle_successes(lease, run)
    end
    for _, job in ipairs(run.jobs or {}) do
      if job.action == 'step' then
        store_step(lease, job)
      elseif take(lease, job.id, job.record) then
        settle_one(job)
      end
    end
  end
  close(lease)
end

return function(by_lease)
  for _, of_lease in ipairs(by_lease) do
    if not settle_in_bulk(of_lease) then
      settle_each(of_lease)
    end
  end
  if #report.cancelled > 0 then
    jobs.unclaim(report.cancelled)
  end
  put_back.store()
  acknowledge.store()
  if #report.cancelled > 0 then
    withdraw.finish(report.cancelled, 'cancelled')
  end
  return report
end
