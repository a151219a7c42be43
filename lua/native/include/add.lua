-- Adds jobs to the queue that `keys` names.
--
-- ARGV, for each job: id, payload, options (JSON, or empty; see include/admit.lua):
--   delay_ms, dedup (SHA-1), root (SHA-1), root_ms (default: now), root_key (its position among the own KEYS)
local admit = require('include/admit')
local args = require('include/args')
local clock = require('include/clock')
local eight = require('include/eight')
local index = require('layout/index')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local meta = require('include/meta')
local totals = require('layout/totals')

local add = {}

local ROOT_KEEP_MS = 28 * 24 * 3600 * 1000
local PLAIN = {}

local function store_root_time(key, root_ms)
  if root_ms > (tonumber(redis.call('GET', key)) or -1) then
    redis.call('SET', key, string.format('%.0f', root_ms), 'PX', ROOT_KEEP_MS)
  end
end

-- The twin now does the work of both, so only a root that supersedes both may supersede it.
local function merge_roots(twin, options)
  local entry = meta.load(twin)
  if entry.root and entry.root == options.root then
    entry.root_ms = math.max(entry.root_ms, options.root_ms)
  else
    entry.root, entry.root_ms = nil, nil
  end
  meta.store(twin, entry)
end

-- Records the job's root and SHA-1. Returns as `admit` expects.
local function register(id, options)
  options.root_ms = options.root and (options.root_ms or clock.now)
  if options.root_key then
    store_root_time(keys.own(options.root_key), options.root_ms)
  end
  local twin = options.dedup and eight.twin_or_register(id, options.dedup)
  if twin then
    merge_roots(twin, options)
    return twin, true
  end
  if options.root then
    meta.store(id, { root = options.root, root_ms = options.root_ms })
  end
  return id, false
end

-- Passes over `count` jobs in ARGV. Returns where they are, and the most that they can add to the quotas.
function add.read(count)
  local first, bytes = args.skip(3 * count), count * #clock.stamp
  for position = first + 1, first + 3 * count, 3 do
    bytes = bytes + #ARGV[position]
  end
  return { first = first, count = count, bytes = bytes }
end

-- Returns {position of a dropped job, id of the job that stands for it, ...}.
function add.store(batch)
  local largest = redis.call('EXISTS', keys.data) == 1 and redis.call('HGET', keys.state, 'largest')
  largest = tonumber(largest) or 0

  local dropped, fields, ready = {}, {}, {}
  for position = 0, batch.count - 1 do
    local id, payload, json = unpack(ARGV, batch.first + 3 * position, batch.first + 3 * position + 2)
    local options, other, is_duplicate = PLAIN
    if json ~= '' then
      options = cjson.decode(json)
      other, is_duplicate = admit(options, function() return register(id, options) end)
    end
    if is_duplicate then
      dropped[#dropped + 1] = position
      dropped[#dropped + 1] = other
    else
      local last = #fields
      fields[last + 1], fields[last + 2] = id, clock.stamp .. payload
      largest = math.max(largest, #payload)
      totals.add(#clock.stamp + #payload)
      if options.delay_ms then
        jobs.place({ id }, 'delayed', options.delay_ms)
      else
        ready[#ready + 1] = id
      end
    end
  end

  if #fields > 0 then
    redis.call('HSET', keys.data, unpack(fields))
    redis.call('HSET', keys.state, 'largest', largest)
    redis.call('SADD', keys.queues, index.queue)
    jobs.place(ready, 'ready')
  end
  totals.commit()
  return dropped
end

return add
