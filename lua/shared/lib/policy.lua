-- The part of a job type's policy that scripts apply. It is stored with the queue, so that a daemon
-- can do the housekeeping without knowing the handler.
local args = require('lib/args')
local keys = require('lib/keys')
local stored = require('lib/stored')

local policy = {}

-- How long a producer that waits for a result has to fetch it, however few results are kept.
policy.AWAITED_MS = 60000

local FIELDS = { 'max_attempts', 'keep_results', 'keep_results_ms', 'keep_abandoned_ms' }
-- As in the library. They also stand in for a damaged value, since 0 would delete everything.
local DEFAULTS = { 5, 1000, 24 * 3600 * 1000, 7 * 24 * 3600 * 1000 }

-- Reads the fields from ARGV, in the order above.
function policy.read()
  for _, field in ipairs(FIELDS) do
    policy[field] = args.number()
  end
end

function policy.store()
  local entries = {}
  for i, field in ipairs(FIELDS) do
    entries[2 * i - 1] = field
    entries[2 * i] = string.format('%.0f', policy[field])
  end
  redis.call('HSET', keys.queue_info, unpack(entries))
end

-- A deploy or else a claim stores a policy, so a queue without one has nothing that a policy applies to.
function policy.load()
  local values = redis.call('HMGET', keys.queue_info, unpack(FIELDS))
  policy.is_stored = values[1]
  for i, field in ipairs(FIELDS) do
    local value = stored.integer(values[i] or '0')
    policy[field] = value and value >= 0 and value or DEFAULTS[i]
  end
end

-- For ending jobs of a queue that may never have had a handler.
function policy.load_or_default()
  policy.load()
  if not policy.is_stored then
    for i, field in ipairs(FIELDS) do
      policy[field] = DEFAULTS[i]
    end
    policy.store()
  end
end

-- Loads the policy, after storing the one in ARGV if there is one and it differs.
function policy.adopt()
  policy.load()
  local differs = false
  for _, field in ipairs(args.remain() and FIELDS or {}) do
    local value = args.number()
    differs = differs or value ~= policy[field]
    policy[field] = value
  end
  if differs then
    policy.is_stored = true
    policy.store()
  end
end

return policy
