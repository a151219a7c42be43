-- A handler's last versions. h-versions maps each one's number to its handler, and `state` to JSON: current,
-- canary {version, percent, time_ms, began_ms, passed, failed}, and kept: {number, digest, note} for each, oldest
-- first. `canary` repeats what daemons need of that, without the counts, which would change their revision.
local clock = require('lib/clock')
local files = require('native/lib/files')
local index = require('native/lib/index')
local keys = require('lib/keys')
local order = require('native/lib/order')
local policy = require('shared/lib/policy')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')

local versions = {}

function versions.assets_of(handler)
  return handler:match('"assets":"(%x+)"')
end

-- Refers to the components, the assets and the tenant's own runtimes of the kept versions, and to no others.
function versions.keep_components(state)
  local used = {}
  for _, version in ipairs(state.kept) do
    local handler = redis.call('HGET', keys.versions, version.number) or ''
    local runtime = handler:match('"runtime":"(%x+)"')
    for _, digest in ipairs({ version.digest, versions.assets_of(handler) or '', runtime }) do
      local id = files.of_component(digest)
      used[#used + 1] = id and { id = id } or nil
    end
  end
  files.set_list(index.queue .. ' versions', #used > 0 and cjson.encode(used))
end

function versions.store(state)
  versions.keep_components(state)
  redis.call('HSET', keys.versions, 'state', cjson.encode(state))
  local canary = state.canary
  if canary then
    local handler = redis.call('HGET', keys.versions, canary.version)
    redis.call('HSET', keys.versions, 'canary', canary.version .. ' ' .. canary.percent .. ' ' .. handler)
  else
    redis.call('HDEL', keys.versions, 'canary')
  end
end

function versions.find(state, number)
  for _, version in ipairs(state.kept) do
    if version.number == number then
      return version
    end
  end
end

local function is_kept(state, number)
  return versions.find(state, number) and redis.call('HEXISTS', keys.versions, number) == 1
end

local function is_whole(state)
  for _, version in ipairs(state.kept) do
    if type(version) ~= 'table' or not stored.is_number(version.number) or type(version.digest) ~= 'string' then
      return false
    end
  end
  local canary = state.canary
  for _, field in ipairs(canary and { 'version', 'percent', 'passed', 'failed' } or {}) do
    if not stored.is_number(canary[field]) then
      return false
    end
  end
  return (not canary or is_kept(state, canary.version)) and (not state.current or is_kept(state, state.current))
end

function versions.load()
  local json = redis.call('HGET', keys.versions, 'state') or '{"kept":[]}'
  local state, damage = stored.record(json, { current = 'number', canary = 'table', kept = 'table' })
  if damage or not state.kept or not is_whole(state) then
    refuse('DAMAGED the list of versions (' .. keys.versions .. ')')
  end
  return state
end

-- A version with a note has not proved itself, and a rollback passes it over.
function versions.end_canary(state, note)
  if state.canary then
    versions.find(state, state.canary.version).note, state.canary = note, nil
  end
end

-- With the policy that has been read.
function versions.make_current(state, number)
  state.current, versions.find(state, number).note = number, nil
  local handler = redis.call('HGET', keys.versions, number)
  -- Rolling a canary back changes none, and so works for a user that is limited to one tenant.
  if handler ~= redis.call('HGET', keys.handlers, index.queue) then
    redis.call('HSET', keys.handlers, index.queue, handler)
  end
  if tenant.name ~= tenant.ALL then
    redis.call('SADD', keys.queues, index.queue)
    policy.store()
    -- The new policy may keep less than the old one, and jobs may have been waiting for a handler.
    index.mark_due(clock.now)
    index.hint_ready()
    if order.concurrency() > 1 and redis.call('EXISTS', keys.waiting) == 1 then
      order.request_repair()
    end
  end
end

-- `in_other_queues` is the set of the versions that other queues' runs are on.
local function has_runs(version, in_other_queues)
  local name = version.number .. ':' .. version.digest:sub(1, 12)
  return in_other_queues[name] or require('native/lib/runs/versions').has_runs(name)
end

function versions.count_with_runs(state, in_other_queues)
  local count = 0
  for _, version in ipairs(state.kept) do
    count = count + (has_runs(version, in_other_queues) and 1 or 0)
  end
  return count
end

-- Drops the oldest versions beyond `keep`, which is 2 or more. Those that runs are on stay, and do not count.
-- h-components is where format 1 had the components.
function versions.collect(state, keep, in_other_queues)
  local unneeded = {}
  for position, version in ipairs(state.kept) do
    local is_in_use = version.number == state.current or position == #state.kept
    if not is_in_use and has_runs(version, in_other_queues) then
      keep = keep + 1
    elseif not is_in_use then
      unneeded[#unneeded + 1] = position
    end
  end
  for i = #state.kept - keep, 1, -1 do
    redis.call('HDEL', keys.versions, table.remove(state.kept, unneeded[i]).number)
  end
  local is_used = {}
  for _, version in ipairs(state.kept) do
    is_used[version.digest] = true
  end
  for _, digest in ipairs(redis.call('HKEYS', keys.components)) do
    if not is_used[digest] then
      redis.call('HDEL', keys.components, digest)
    end
  end
end

return versions
