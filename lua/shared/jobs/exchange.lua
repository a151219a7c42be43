-- The hot path: settles the jobs that have finished, then claims the next ones under a new lease. A token
-- that holds jobs already gets the same ones again.
--
-- ARGV: token, count, lease_ms, revision (as the caller knows it; empty to claim whatever is deployed),
--       policy, limits (see shared/lib/limits.lua), settlements (see shared/lib/settle/read.lua)
-- Reply: {now, the lists of the report of shared/lib/settle/store.lua (or nil),
--        {ids as lines, data (or its size), attempts (none: each is the first), metas,
--         {id, its de-duplication SHA-1, ...}},
--        jobs that could be claimed next, deployment changed (0 or 1), ms until the rate allows a ready job (or nil)}.
--        Nothing new is claimed for one that has changed.
require('lib/guard')
local args = require('lib/args')
local claim = require('backend/claim')
local clock = require('lib/clock')
local deployment = require_optional('backend/deployment')
local keys = require('lib/keys')
local leases = require('shared/lib/leases')
local limits = require('shared/lib/limits')
local lookup = require('backend/lookup')
local maxmemory = require('lib/maxmemory')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local totals = require('backend/totals')

local function read_request()
  local request = { token = args.text(), count = args.number(), lease_ms = args.number(), revision = args.optional() }
  policy.read()
  limits.read()
  request.settlements = args.remain() and require('shared/lib/settle/read')()
  return request
end

local function settle(settlements)
  local report = require('shared/lib/settle/store')(settlements)
  return { report.lost, report.cancelled, report.conflicts, report.refused, report.unsettled }
end

-- Returns how many jobs are ready, and what `limits.room` does.
local function count_claimable()
  local ready, _, claimed, _, stranded = lookup.count()
  return ready, limits.room(claimed - (stranded or 0))
end

-- For a call that has been sent before. Returns as `claim` does.
local function claim_again(ids, request)
  local data = {}
  local attempts = {}
  for i, id in ipairs(ids) do
    data[i] = select(3, lookup.locate(id)) or ''
    attempts[i] = math.max(require('shared/lib/records').attempts(id), 1)
  end
  require('backend/jobs').extend(ids, request.token, request.lease_ms)
  return ids, data, attempts
end

-- Returns as `claim` does.
local function claim_next(request, has_changed)
  local held = leases.ids(request.token)
  held = #held > 0 and require('backend/jobs').held(request.token, held) or held
  if #held > 0 then
    return claim_again(held, request)
  end

  local count = limits.exist() and math.min(request.count, (select(2, count_claimable()))) or request.count
  -- A revision covers the pause too.
  if count == 0 or has_changed or (not request.revision and deployment and deployment.is_paused()) then
    return {}
  end
  local ids, data, attempts, sha1s = claim(count, request.token, request.lease_ms)
  limits.note_claims(#ids)
  return ids, data, attempts, sha1s
end

-- Returns the reply's part about the claimed jobs.
local function lease(request, ids, data, attempts, sha1s)
  if #ids == 0 then
    return { '', {}, {}, {}, {} }
  end
  leases.extend(request.token, request.lease_ms)
  return { leases.set_ids(request.token, ids), data, attempts, meta.of(ids), sha1s or {} }
end

local request = read_request()

maxmemory.ignore(keys.queue_info)
local report = request.settlements and settle(request.settlements)
local has_changed = request.revision and request.revision ~= deployment.revision()
local claimed = lease(request, claim_next(request, has_changed))
totals.commit()

local ready, room, wait_ms = count_claimable()
return { clock.now, report, claimed, math.min(ready, room), has_changed and 1 or 0, ready > 0 and wait_ms }
