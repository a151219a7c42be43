-- One bounded step of housekeeping, which includes the garbage collection of Drupal's own claim.
--
-- Settings: unleased_ms (how long an item may be claimed without a lease; absent: for ever)
-- ARGV: the policy of the handler, if there is one
-- Reply: as native/jobs/housekeep.lua
require('lib/guard')
local args = require('lib/args')
local clock = require('lib/clock')
local collections = require('lib/collections')
local expiring_fields = require('shared/lib/expiring_fields')
local items = require('drupal/lib/items')
local jobs = require('drupal/lib/jobs')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local policy = require('shared/lib/policy')
local recover = require('shared/lib/recover')
local results = require('shared/lib/results')
local stored = require('lib/stored')
local sweep = require('shared/lib/php/sweep')

-- PHP claims in one step and leases in the next, so one look at an item without a lease proves nothing.
local function has_long_been_unleased(id)
  redis.call('HSETNX', keys.unleased, id, clock.stamp)
  return (stored.integer(redis.call('HGET', keys.unleased, id)) or 0) + args.settings.unleased_ms <= clock.now
end

-- Returns the items among `numbers` whose claims have lapsed, those that have no lease, and how many it read.
local function examine(numbers)
  local lapsed = {}
  local unleased = {}
  local bytes = 0
  for read, number in ipairs(numbers) do
    local mark, is_live = items.lease(number)
    if not is_live and (mark or args.settings.unleased_ms) then
      local id, blob = items.read(number)
      if not id then
        items.unclaim(number, true)
      elseif mark or has_long_been_unleased(id) then
        redis.call('HDEL', keys.unleased, id)
        lapsed[#lapsed + 1] = id
      else
        unleased[id] = true
      end
      bytes = bytes + #(blob or '')
      if bytes >= collections.STEP_BYTES then
        return lapsed, unleased, read
      end
    end
  end
  return lapsed, unleased, #numbers
end

-- Goes through the claimed list a page at each step. Returns how many items it put back in line.
local function release_lapsed_claims()
  local first = stored.count(redis.call('HGET', keys.queue_info, 'next_claim')) or 0
  local lapsed, unleased, read = examine(collections.from_the_right(keys.claimed, first, first + collections.STEP - 1))
  jobs.move(lapsed, 'ready')
  if first + read - #lapsed < redis.call('LLEN', keys.claimed) then
    redis.call('HSET', keys.queue_info, 'next_claim', first + read - #lapsed)
    return #lapsed
  end
  redis.call('HDEL', keys.queue_info, 'next_claim')
  -- This page was the whole list, so any other item's wait for a lease is over. A later claim starts afresh.
  for _, id in ipairs(first == 0 and redis.call('HKEYS', keys.unleased) or {}) do
    if not unleased[id] then
      redis.call('HDEL', keys.unleased, id)
    end
  end
  return #lapsed
end

local function is_unleased(id)
  return not items.lease(items.number(id)) and redis.call('LPOS', keys.claimed, items.number(id))
end

maxmemory.ignore(keys.queue_info)
policy.adopt()

local due = collections.take_up_to(keys.delayed, clock.now)
jobs.move(jobs.held(jobs.DELAY, due, true), 'ready')
local recovered, abandoned = recover()
local lapsed = release_lapsed_claims()
local pruned = collections.take_up_to(keys.abandoned, clock.now - policy.keep_abandoned_ms)
jobs.finish(pruned)
results.prune()
expiring_fields.prune()
sweep({
  failures = function(id) return results.has(id) or items.exists(id) end,
  attempts = items.exists,
  meta = items.exists,
  owners = items.exists,
  abandoned = items.exists,
  unleased = is_unleased,
  leave = items.read,
})
items.reset_if_empty()

local more = math.max(#due, recovered + abandoned, lapsed, #pruned) >= collections.STEP
return { #due, recovered + lapsed, abandoned, #pruned, more and 1 or 0 }
