-- Adds jobs to the queue that `keys` names.
--
-- ARGV, for each job: id, payload, options (JSON, or empty; see include/admit.lua):
--   delay_ms, dedup (SHA-1), max_wait_ms (makes that a debounce), expires_in_ms, joins_parent_batch,
--   root (SHA-1), root_ms (default: now), root_key (its position among the own KEYS),
--   entry (what goes into h-meta as it is: priority, order, deadline_ms, batch, follow_up)
local admit = require('include/admit')
local args = require('include/args')
local batches = require('layout/batches')
local clock = require('include/clock')
local eight = require('include/eight')
local index = require('layout/index')
local keys = require('layout/keys')
local lines = require('layout/lines')
local meta = require('include/meta')
local order = require('layout/order')
local tenant = require('layout/tenant')
local ties = require('layout/ties')
local totals = require('layout/totals')
local twins = require('layout/twins')

local add = {}

local ROOT_KEEP_MS = 28 * 24 * 3600 * 1000

local function store_root_time(key, root_ms)
  if root_ms > (tonumber(redis.call('GET', key)) or -1) then
    redis.call('SET', key, string.format('%.0f', root_ms), 'PX', ROOT_KEEP_MS)
  end
end

local function entry_of(options, parent)
  local entry = options.entry or {}
  entry.root, entry.root_ms = options.root, options.root_ms
  entry.deadline_ms = options.expires_in_ms and clock.now + options.expires_in_ms or entry.deadline_ms
  entry.batch = options.joins_parent_batch and parent and parent.batch or entry.batch
  return entry
end

-- Returns as `admit` expects.
local function store_with_options(id, payload, options, parent, tally)
  options.root_ms = options.root and (options.root_ms or clock.now)
  if options.root_key then
    store_root_time(keys.own(options.root_key), options.root_ms)
  end
  local entry, due_ms = entry_of(options, parent), options.delay_ms and clock.now + options.delay_ms
  local twin = options.dedup and eight.twin_or_register(id, options.dedup)
  if twin then
    twins(twin, payload, options, entry.deadline_ms)
    return twin, true
  end

  redis.call('HSET', keys.data, id, clock.stamp .. payload)
  totals.add(#clock.stamp + #payload)
  if entry.order then
    order.join(id, entry, due_ms)
  else
    lines.admit(id, due_ms, entry)
  end
  if entry.batch then
    tally.add(entry.batch, 'total')
  end
  ties.count(ties.is_awaited_by_others(entry) and 1 or 0)
  if next(entry) then
    meta.store(id, entry)
  end
  return id, false
end

-- `fields` are ids and records in turn.
local function store_plain(fields, ids)
  if #ids > 0 then
    redis.call('HSET', keys.data, unpack(fields))
    redis.call('LPUSH', keys.unclaimed, unpack(ids))
    index.mark_ready()
  end
end

-- Call it before the jobs are stored.
local function note_size(size)
  local largest = redis.call('EXISTS', keys.data) == 1 and redis.call('HGET', keys.state, 'largest')
  redis.call('HSET', keys.state, 'largest', math.max(tonumber(largest) or 0, size))
  redis.call('SADD', keys.queues, index.queue)
end

-- Passes over `count` jobs in ARGV. Returns where they are, and the most that they can add to the quotas.
function add.read(count)
  local first, bytes, largest = args.skip(3 * count), count * #clock.stamp, 0
  for position = first + 1, first + 3 * count, 3 do
    local size = #ARGV[position]
    bytes, largest = bytes + size, size > largest and size or largest
  end
  return { first = first, count = count, bytes = bytes, largest = largest }
end

function add.passed_quota(count, bytes)
  return tenant.passed_quota('queued', count) or tenant.passed_quota('stored_bytes', bytes)
end

-- `parent` is the entry of the job whose children these are.
-- Returns {position of a dropped job, id of the job that stands for it, ...}.
function add.store(jobs, parent)
  note_size(jobs.largest)
  local dropped, fields, plain, tally = {}, {}, {}, batches.tally()
  for position = 0, jobs.count - 1 do
    local id, payload, json = unpack(ARGV, jobs.first + 3 * position, jobs.first + 3 * position + 2)
    if json == '' then
      local count = #plain + 1
      plain[count], fields[2 * count - 1], fields[2 * count] = id, id, clock.stamp .. payload
      totals.add(#clock.stamp + #payload)
    else
      store_plain(fields, plain)
      fields, plain = {}, {}
      local options = cjson.decode(json)
      local other, is_duplicate =
        admit(options, function() return store_with_options(id, payload, options, parent, tally) end)
      if is_duplicate then
        dropped[#dropped + 1], dropped[#dropped + 2] = position, other
      end
    end
  end
  store_plain(fields, plain)
  tally.store()
  totals.commit()
  return dropped
end

-- For a job that was accepted long ago, and that no quota may refuse.
function add.follow_up(id, payload)
  note_size(#payload)
  store_plain({ id, clock.stamp .. payload }, { id })
  totals.add(#clock.stamp + #payload)
end

return add
