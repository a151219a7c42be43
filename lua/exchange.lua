-- The hot path: settles the jobs that have finished, then claims the next ones under a new lease. A token
-- that holds jobs already gets the same ones again.
--
-- ARGV: token, count, lease_ms, revision (as the caller knows it; empty to claim whatever is deployed),
--       policy, limits (see include/limits.lua), settlements (see include/settle.lua)
-- Reply: {now, lost ids, ids whose effects were not committed, {ids as lines, data, attempts (none: each
--        is the first), metas}, jobs that could be claimed next,
--        deployment changed (0 or 1), ms until the rate allows a ready job (or nil)}.
--        Nothing new is claimed for one that has changed.
local args = require('include/args')
local claim = require('layout/claim')
local clock = require('include/clock')
local deployment = require('layout/deployment')
local keys = require('layout/keys')
local leases = require('include/leases')
local limits = require('include/limits')
local maxmemory = require('include/maxmemory')
local meta = require('include/meta')
local places = require('layout/places')
local policy = require('include/policy')
local totals = require('layout/totals')

local token, count, lease_ms, revision = args.text(), args.number(), args.number(), args.optional()
policy.read()
limits.read()
maxmemory.ignore(keys.state)

local lost, uncommitted = {}, {}
if args.remain() then
  lost, uncommitted = require('include/settle')()
end
local changed = revision and revision ~= deployment.revision()

-- Returns how many jobs are ready, and what `limits.room` does.
local function look()
  local ready, _, claimed, _, stranded = places.count()
  return ready, limits.room(claimed - (stranded or 0))
end
count = limits.exist() and math.min(count, (select(2, look()))) or count

local ids, data, attempts = leases.ids(token), {}, {}
ids = #ids > 0 and require('layout/jobs').held(token, ids) or ids
if #ids > 0 then
  for i, id in ipairs(ids) do
    data[i], attempts[i] = select(3, places.locate(id)) or '', redis.call('HGET', keys.attempts, id) or 1
  end
  require('layout/jobs').extend(ids, token, lease_ms)
elseif count > 0 and not changed and (revision or not deployment or not deployment.is_paused()) then
  ids, data, attempts = claim(count, token, lease_ms)
  limits.note_claims(#ids)
end

local claimed = { '', {}, {}, {} }
if #ids > 0 then
  leases.extend(token, lease_ms)
  claimed = { leases.set_ids(token, ids), data, attempts, meta.of(ids) }
end
totals.commit()
local ready, room, wait_ms = look()
return { clock.now, lost, uncommitted, claimed, math.min(ready, room), changed and 1 or 0, ready > 0 and wait_ms }
