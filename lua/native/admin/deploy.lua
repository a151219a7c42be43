-- Adds a version, as the queue's handler or as its canary. The caller stores the component itself, because
-- 64 MiB would hold Redis up for long on its way through Lua.
--
-- ARGV: digest, handler (JSON), canary (JSON of percent and time_ms; empty: none), versions to keep,
--       the versions that other queues' runs are on (a set in JSON), policy
-- Reply: 'deployed', 'no-component' if that has yet to be stored, or 'no-stable' for a canary with no handler
-- Errors: TENANT, QUOTA, FILE (for assets that are not stored)
require('lib/guard')
local args = require('lib/args')
local clock = require('lib/clock')
local files = require('native/lib/files')
local index = require('native/lib/index')
local keys = require('lib/keys')
local policy = require('shared/lib/policy')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')
local versions = require('native/lib/versions')

-- Each deploy goes through all that are kept.
local MAX_FOR_RUNS = 1000

local digest = args.text()
local handler = args.text()
local canary = args.optional()
local keep = args.number()
local in_other_queues = cjson.decode(args.text())
policy.read()

local function undated(json)
  return (json:gsub('"deployed_at":"[^"]*"', ''))
end

local assets = versions.assets_of(handler)
local is_new = redis.call('HEXISTS', keys.handlers, index.queue) == 0
local quota = is_new and tenant.passed_quota('handlers', 1)
local state = versions.load()
local last = state.kept[#state.kept]
local is_same_role = last and last.number == (state.canary and state.canary.version or state.current)
  and (state.canary or {}).percent == cjson.decode(canary or '{}').percent
if quota or not tenant.exists() then
  return quota and redis.error_reply('QUOTA ' .. quota) or tenant.unknown()
elseif canary and not state.current then
  return 'no-stable'
elseif is_same_role and undated(redis.call('HGET', keys.versions, last.number)) == undated(handler) then
  return 'deployed'
elseif #state.kept >= MAX_FOR_RUNS and versions.count_with_runs(state, in_other_queues) >= MAX_FOR_RUNS then
  return redis.error_reply('QUOTA versions ' .. MAX_FOR_RUNS)
elseif assets and not files.of_component(assets) then
  return redis.error_reply('FILE ' .. assets)
elseif not files.of_component(digest) and redis.call('HEXISTS', keys.components, digest) == 0 then
  return 'no-component'
end

tenant.begin_adding()
local number = last and last.number + 1 or 1
redis.call('HSET', keys.versions, number, handler)
table.insert(state.kept, { number = number, digest = digest })
versions.end_canary(state, 'a later deploy ended it as a canary')
if canary then
  state.canary = cjson.decode(canary)
  state.canary.version = number
  state.canary.began_ms = clock.now
  state.canary.passed = 0
  state.canary.failed = 0
else
  versions.make_current(state, number)
end
if is_new and tenant.name ~= tenant.ALL then
  stored.increment(keys.totals, 'handlers', 1)
end
versions.collect(state, keep, in_other_queues)
versions.store(state)
return 'deployed'
