-- Adds jobs to the queue that `keys` names.
--
-- ARGV, for each job: id, payload, options (JSON, or empty; see add_with_options.lua)
local args = require('lib/args')
local clock = require('lib/clock')
local index = require('native/lib/index')
local keys = require('lib/keys')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

local add = {}

-- A larger job gets its time into h-meta, so that counting a queue need not read the payload for it.
local LARGE_BYTES = 256 * 1024

local function note_parent(ids, parent)
  local json = cjson.encode({ info = { parent = parent.id } })
  local entries = {}
  for i, id in ipairs(ids) do
    entries[2 * i - 1] = id
    entries[2 * i] = json
  end
  redis.call('HSET', keys.meta, unpack(entries))
end

-- `fields` are ids and records, alternating.
local function store_plain(fields, ids, parent)
  if #ids > 0 then
    if parent then
      note_parent(ids, parent)
    end
    redis.call('HSET', keys.data, unpack(fields))
    redis.call('LPUSH', keys.unclaimed, unpack(ids))
    index.mark_ready()
  end
end

-- Call it before the jobs are stored.
local function note_size(size)
  local largest = redis.call('EXISTS', keys.data) == 1 and redis.call('HGET', keys.queue_info, 'largest')
  redis.call('HSET', keys.queue_info, 'largest', math.max(stored.integer(largest) or 0, size))
  totals.count_type()
  redis.call('SADD', keys.queues, index.queue)
end

-- Passes over `count` jobs in ARGV. Returns where they are, and the most that they can add to the quotas.
function add.read(count)
  local first = args.skip(3 * count)
  local bytes = count * #clock.stamp
  local largest = 0
  local with_files = {}
  for position = first + 1, first + 3 * count, 3 do
    local size = #ARGV[position]
    local options = ARGV[position + 1]
    bytes = bytes + size + (options ~= '' and require('shared/lib/meta').counted_bytes(options) or 0)
    largest = size > largest and size or largest
    if options ~= '' and options:find('"file_list":', 1, true) then
      local decoded = cjson.decode(options)
      table.insert(with_files, decoded)
      bytes = bytes + #decoded.file_list
    end
  end
  return { first = first, count = count, bytes = bytes, largest = largest, with_files = with_files }
end

local function is_repeat(options)
  return options.idempotency and require('shared/lib/expiring_fields').get('idempotency:' .. options.idempotency)
end

-- Whether every job will be dropped for its idempotency key.
function add.are_repeats(jobs)
  for position = jobs.first + 2, jobs.first + 3 * jobs.count, 3 do
    if ARGV[position] == '' or not is_repeat(cjson.decode(ARGV[position])) then
      return false
    end
  end
  return jobs.count > 0
end

-- The id of a file that one of the jobs names and the tenant does not have, if there is one. A job whose
-- idempotency key has been seen will be dropped, and needs none.
function add.find_missing_file(jobs)
  for _, options in ipairs(jobs.with_files) do
    local id = require('native/lib/files').find_missing(options.file_list)
    if id and not is_repeat(options) then
      return id
    end
  end
end

-- 1 if a job in this queue would count against the quota of job types, or else 0. A type with a handler is
-- never refused.
function add.new_types()
  local is_new = tenant.settings.max_types and not totals.has_counted_type() and not index.handler()
  return is_new and 1 or 0
end

function add.passed_quota(count, bytes, new_types)
  return tenant.passed_quota('queued', count) or tenant.passed_quota('stored_bytes', bytes)
    or tenant.passed_quota('types', new_types)
end

local function note_time_if_large(id, payload)
  if #payload > LARGE_BYTES then
    local meta = require('shared/lib/meta')
    local entry = meta.load(id)
    entry.ready_ms = clock.now
    meta.store(id, entry)
  end
end

-- `parent` has the id and the batch of the job whose children these are.
-- Returns {position of a dropped job, id of the job that stands for it, ...}.
function add.store(jobs, parent)
  note_size(jobs.largest)
  local dropped = {}
  local fields = {}
  local plain = {}
  local tally = nil
  for position = 0, jobs.count - 1 do
    local id, payload, json = unpack(ARGV, jobs.first + 3 * position, jobs.first + 3 * position + 2)
    if json == '' and #payload <= LARGE_BYTES then
      local count = #plain + 1
      plain[count] = id
      fields[2 * count - 1] = id
      fields[2 * count] = clock.stamp .. payload
      totals.add(#clock.stamp + #payload)
    else
      store_plain(fields, plain, parent)
      fields = {}
      plain = {}
      tally = tally or require('native/lib/batches').tally()
      local options = json == '' and {} or cjson.decode(json)
      local other, is_duplicate = require('native/lib/add_with_options')(id, payload, options, parent, tally)
      if is_duplicate then
        table.insert(dropped, position)
        table.insert(dropped, other)
      else
        note_time_if_large(id, payload)
      end
    end
  end
  store_plain(fields, plain, parent)
  if tally then
    tally.store()
  end
  totals.commit()
  return dropped
end

-- For a job that was accepted long ago, and that no quota may refuse.
function add.follow_up(id, payload, trace)
  note_size(#payload)
  if trace then
    require('shared/lib/meta').store(id, { trace = trace })
  end
  store_plain({ id, clock.stamp .. payload }, { id })
  totals.add(#clock.stamp + #payload)
  note_time_if_large(id, payload)
  require('native/lib/job_files').offer_to_follow_up(id)
end

return add
