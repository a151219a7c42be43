-- Takes up to `count` ready jobs, as MediaWiki's pop does. Returns as native/lib/claim.lua.
local base_queue = require('shared/lib/base_queue')
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('mediawiki/lib/index')
local jobs = require('mediawiki/lib/jobs')
local keys = require('lib/keys')
local owners = require('shared/lib/php/owners')
local policy = require('shared/lib/policy')

return function(count, token)
  local popped = base_queue.none_popped()
  local sizes = base_queue.sizes_within(keys.unclaimed, count, collections.STEP_BYTES)
  base_queue.pop(keys.unclaimed, #sizes, popped)
  local ids = popped.ids
  local attempts = base_queue.mark_claimed(ids, jobs.score(clock.now))
  if #ids > 0 then
    redis.call('SETNX', keys.format, '1')
    owners.set(ids, token, attempts)
    policy.store()
    index.mark_known()
  end
  return ids, popped.data, attempts, popped.sha1s
end
