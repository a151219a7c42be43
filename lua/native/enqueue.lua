-- Adds jobs, all or none.
--
-- Own KEYS: receipt, then the key of each root that is to store its time
-- ARGV: call, and for each job: id, payload, options (JSON, or empty):
--   delay_ms, dedup (SHA-1), idempotency (SHA-1), idempotency_ms, awaited,
--   root (SHA-1), root_ms (default: now), root_key (its position among the own KEYS)
-- Reply: {position of a dropped job, id of the job that stands for it, ...}
-- Error: TENANT
local args = require('include/args')
local clock = require('include/clock')
local index = require('native/include/index')
local jobs = require('native/include/jobs')
local keys = require('native/include/keys')
local memos = require('native/include/memos')
local partition = require('native/include/partition')
local receipt = require('include/receipt')

local ROOT_KEEP_MS = 28 * 24 * 3600 * 1000
local PLAIN = {}

local function store_root_time(key, root_ms)
  if root_ms > (tonumber(redis.call('GET', key)) or -1) then
    redis.call('SET', key, string.format('%.0f', root_ms), 'PX', ROOT_KEEP_MS)
  end
end

local function load_meta(id)
  return cjson.decode(redis.call('HGET', keys.meta, id) or '{}')
end

local function store_meta(id, meta)
  if next(meta) then
    redis.call('HSET', keys.meta, id, cjson.encode(meta))
  else
    redis.call('HDEL', keys.meta, id)
  end
end

-- The twin now does the work of both, so only a root that supersedes both may supersede it.
local function merge_into_twin(twin, options)
  local meta = load_meta(twin)
  if meta.root and meta.root == options.root then
    meta.root_ms = math.max(meta.root_ms, options.root_ms)
  else
    meta.root, meta.root_ms = nil, nil
  end
  meta.awaited = meta.awaited or options.awaited
  store_meta(twin, meta)
end

-- Records what the options ask for. Returns the id of the job that makes this one needless, if any.
local function register(id, options)
  local idempotency = options.idempotency and 'idempotency:' .. options.idempotency
  local earlier = idempotency and memos.get(idempotency)
  if earlier then
    if options.awaited and redis.call('HEXISTS', keys.data, earlier) == 1 then
      local meta = load_meta(earlier)
      meta.awaited = true
      store_meta(earlier, meta)
    end
    return earlier
  end

  options.root_ms = options.root and (options.root_ms or clock.now)
  if options.root_key then
    store_root_time(keys.own(options.root_key), options.root_ms)
  end

  local twin = options.dedup and redis.call('HGET', keys.id_by_sha1, options.dedup)
  if twin then
    merge_into_twin(twin, options)
  else
    if options.dedup then
      redis.call('HSET', keys.id_by_sha1, options.dedup, id)
      redis.call('HSET', keys.sha1_by_id, id, options.dedup)
    end
    store_meta(id, { root = options.root, root_ms = options.root_ms, awaited = options.awaited })
  end
  if idempotency then
    memos.set(idempotency, twin or id, options.idempotency_ms)
  end
  return twin
end

local function enqueue()
  partition.begin_adding()
  local largest = redis.call('EXISTS', keys.data) == 1 and redis.call('HGET', keys.state, 'largest')
  largest = tonumber(largest) or 0

  local dropped, fields, ready, position = {}, {}, {}, 0
  while args.remain() do
    local id, payload, json = args.text(), args.text(), args.optional()
    local options = json and cjson.decode(json) or PLAIN
    local other = json and register(id, options)
    if other then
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
