-- One bounded step of housekeeping, which includes the garbage collection of Drupal's own claim.
--
-- Settings: unleased_ms (how long an item may be claimed without a lease; absent: for ever)
-- Reply: as native/housekeep.lua
local args = require('include/args')
local clock = require('include/clock')
local collections = require('include/collections')
local items = require('drupal/include/items')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local maxmemory = require('include/maxmemory')
local memos = require('include/memos')
local policy = require('include/policy')
local recover = require('include/recover')
local results = require('include/results')
local sweep = require('include/sweep')

-- PHP claims in one step and leases in the next, so one look at an item without a lease proves nothing.
local function has_lapsed(number, id)
  local mark, is_live = items.lease(number)
  if mark or not args.settings.unleased_ms then
    redis.call('HDEL', keys.unleased, id)
    return mark and not is_live
  end
  redis.call('HSETNX', keys.unleased, id, clock.now)
  return redis.call('HGET', keys.unleased, id) + args.settings.unleased_ms <= clock.now
end

-- Goes through the claimed list a page at each step. Returns how many items it put back in line.
local function release_lapsed_claims()
  local first, lapsed = tonumber(redis.call('HGET', keys.state, 'next_claim')) or 0, {}
  local numbers = collections.from_the_right(keys.claimed, first, first + collections.STEP - 1)
  for _, number in ipairs(numbers) do
    local id = items.read(number)
    if not id then
      items.unclaim(number, true)
    elseif has_lapsed(number, id) then
      redis.call('HDEL', keys.unleased, id)
      lapsed[#lapsed + 1] = id
    end
  end
  jobs.place(lapsed, 'ready')
  if #numbers == collections.STEP then
    redis.call('HSET', keys.state, 'next_claim', first + #numbers - #lapsed)
  else
    redis.call('HDEL', keys.state, 'next_claim')
  end
  return #lapsed
end

maxmemory.ignore(keys.state)
policy.load()

local due = collections.take_up_to(keys.delayed, clock.now)
jobs.place(jobs.held(jobs.DELAY, due, true), 'ready')
local recovered, abandoned = recover()
local lapsed = release_lapsed_claims()
local pruned = collections.take_up_to(keys.abandoned, clock.now - policy.keep_abandoned_ms)
jobs.finish(pruned)
results.prune()
memos.prune()
sweep({
  failures = function(id) return results.has(id) or items.exists(id) end,
  attempts = items.exists,
  meta = items.exists,
  owners = items.exists,
  unleased = items.exists,
  leave = items.read,
})
items.reset_if_empty()

local more = math.max(#due, recovered + abandoned, lapsed, #pruned) >= collections.STEP
return { #due, recovered + lapsed, abandoned, #pruned, more and 1 or 0 }
