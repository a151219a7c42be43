-- A queue's limits over all daemons: how many jobs are claimed at once, and how many in any one period.
--
-- ARGV: concurrency, the rate's attempts (each empty: none), its period_ms, and the same two for each order key's rate
local args = require('lib/args')
local keys = require('lib/keys')

local limits = {}

local concurrency, limit, buckets

local function read_rate()
  local attempts = args.number()
  local period_ms = args.number()
  return attempts and { attempts = attempts, period_ms = period_ms }
end

function limits.read()
  concurrency = args.number()
  limit = read_rate()
  limits.key_rate = read_rate()
  buckets = limit and require('shared/lib/rate').decode(redis.call('HGET', keys.queue_info, 'claims'), limit)
end

function limits.exist()
  return concurrency or limit
end

-- How many more may be claimed now and, if it is the rate that says none, the ms until that changes.
function limits.room(claimed)
  local in_rate, wait_ms = math.huge, false
  if limit then
    in_rate, wait_ms = require('shared/lib/rate').room(buckets, limit)
  end
  return math.max(math.min((concurrency or math.huge) - claimed, in_rate), 0), wait_ms
end

local function store()
  redis.call('HSET', keys.queue_info, 'claims', require('shared/lib/rate').encode(buckets))
end

function limits.note_claims(count)
  if limit and count > 0 then
    require('shared/lib/rate').add(buckets, limit, count)
    store()
  end
end

-- For a claim of that time whose job has ended without being started.
function limits.refund(claimed_ms)
  if limit and require('shared/lib/rate').refund(buckets, limit, claimed_ms) then
    store()
  end
end

return limits
