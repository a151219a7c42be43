-- Adds jobs, all or none.
--
-- Own KEYS: receipt, then the key of each root that is to store its time
-- ARGV: call, and for each job: id, payload, options (JSON, or empty; see include/admit.lua):
--   delay_ms, dedup (SHA-1), root (SHA-1), root_ms (default: now), root_key (its position among the own KEYS)
-- Reply: {position of a dropped job, id of the job that stands for it, ...}
-- Error: TENANT
local admit = require('include/admit')
local args = require('include/args')
local clock = require('include/clock')
local eight = require('include/eight')
local index = require('layout/index')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local meta = require('include/meta')
local partition = require('layout/partition')
local receipt = require('include/receipt')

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

local function enqueue()
  partition.begin_adding()
  local largest = redis.call('EXISTS', keys.data) == 1 and redis.call('HGET', keys.state, 'largest')
  largest = tonumber(largest) or 0

  local dropped, fields, ready, position = {}, {}, {}, 0
  while args.remain() do
    local id, payload, json = args.text(), args.text(), args.optional()
    local options = json and cjson.decode(json) or PLAIN
    local other, is_duplicate
    if json then
      other, is_duplicate = admit(options, function() return register(id, options) end)
    end
    if is_duplicate then
      dropped[#dropped + 1] = position
      dropped[#dropped + 1] = other
    else
      local last = #fields
      fields[last + 1], fields[last + 2] = id, clock.stamp .. payload
      largest = math.max(largest, #payload)
      if options.delay_ms then
        jobs.place({ id }, 'delayed', options.delay_ms)
      else
        ready[#ready + 1] = id
      end
    end
    position = position + 1
  end

  if #fields > 0 then
    redis.call('HSET', keys.data, unpack(fields))
    redis.call('HSET', keys.state, 'largest', largest)
    redis.call('SADD', keys.queues, index.queue)
    jobs.place(ready, 'ready')
  end
  return dropped
end

if not partition.has_tenant(index.tenant) then
  return redis.error_reply('TENANT ' .. index.tenant)
end
return receipt.once(keys.own(1), args.number(), enqueue)
