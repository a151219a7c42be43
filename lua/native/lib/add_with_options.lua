-- Adds one job that has options. Beside those of shared/lib/admit.lua, they are:
--   delay_ms or at_ms, dedup (SHA-1), max_wait_ms (makes that a debounce), expires_in_ms,
--   joins_parent_batch, file_list (JSON), root (SHA-1), root_ms (default: now),
--   root_key (its position among the own KEYS),
--   entry (what goes into h-meta as it is: priority, order, deadline_ms, batch, follow_up, info, info_bytes)
local admit = require('shared/lib/admit')
local base_queue = require('shared/lib/base_queue')
local clock = require('lib/clock')
local dependents = require('native/lib/dependents')
local duplicates = require('native/lib/duplicates')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local order = require('native/lib/order')
local ready_lists = require('native/lib/ready_lists')
local stored = require('lib/stored')
local totals = require('native/lib/totals')

local ROOT_KEEP_MS = 28 * 24 * 3600 * 1000

local function store_root_time(key, root_ms)
  if root_ms > (stored.integer(stored.string(key)) or -1) then
    redis.call('SET', key, string.format('%.0f', root_ms), 'PX', ROOT_KEEP_MS)
  end
end

local function entry_of(options, parent)
  local entry = options.entry or {}
  entry.root = options.root
  entry.root_ms = options.root_ms
  entry.deadline_ms = options.expires_in_ms and clock.now + options.expires_in_ms or entry.deadline_ms
  entry.batch = options.joins_parent_batch and parent and parent.batch or entry.batch
  if parent or entry.batch then
    entry.info = entry.info or {}
    entry.info.parent = parent and parent.id
    entry.info.batch = entry.batch
  end
  return entry
end

-- Returns as `admit` expects.
local function store(id, payload, options, parent, tally)
  local follow_up = options.entry and options.entry.follow_up
  if follow_up and follow_up.run and require('native/lib/runs/call_again')(id, follow_up) then
    return id, false
  end
  -- A row of an outbox always has the same id, and can outlast its idempotency key.
  if options.idempotency and redis.call('HEXISTS', keys.data, id) + redis.call('HEXISTS', keys.results, id) > 0 then
    return id, true
  end
  options.root_ms = options.root and (options.root_ms or clock.now)
  if options.root_key then
    store_root_time(keys.own(options.root_key), options.root_ms)
  end
  local entry = entry_of(options, parent)
  local due_ms = options.at_ms or options.delay_ms and clock.now + options.delay_ms
  local waiting_id = options.dedup and base_queue.register_unless_duplicate(id, options.dedup)
  if waiting_id then
    duplicates(waiting_id, payload, options, entry.deadline_ms)
    return waiting_id, true
  end

  redis.call('HSET', keys.data, id, clock.stamp .. payload)
  totals.add(#clock.stamp + #payload + (entry.info_bytes or 0))
  if options.file_list then
    entry.files = 'needed'
    require('native/lib/job_files').set(id, options.file_list)
  end
  if entry.order then
    order.join(id, entry, due_ms)
  else
    ready_lists.admit(id, due_ms, entry)
  end
  if entry.batch then
    tally.join(entry.batch, options.trace)
  end
  dependents.count(dependents.is_awaited_by_others(entry) and 1 or 0)
  if next(entry) then
    meta.store(id, entry)
  end
  return id, false
end

-- Returns as `admit` does. `tally` is the batches'.
return function(id, payload, options, parent, tally)
  return admit(options, function() return store(id, payload, options, parent, tally) end)
end
