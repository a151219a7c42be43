-- A job's state writes, batches, children and output files, which take effect with its acknowledgement or not at all.
--
-- ARGV: count, and for each value that was read: key, its SHA-1 (empty: there was none)
--       the changes to the state (see state.lua)
--       count, and for each batch to create: id, its follow-ups (JSON)
--       count, the other batches that children join
--       count, the batches to seal
--       count, and for each queue with children: its name, where its keys begin among the script's own,
--              count, the jobs (see add.lua)
--       the list of its output files (JSON; empty: none)
local add = require('native/lib/add')
local args = require('lib/args')
local guard = require('lib/guard')
local index = require('native/lib/index')
local meta = require('shared/lib/meta')
local state = require('native/lib/state')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

local effects = {}

-- The queues whose keys are known to have the right types.
local checked = { [args.settings.queue] = true }

function effects.read()
  local pending = {}
  pending.reads = args.list(function() return { key = args.text(), sha1 = args.text() } end)
  pending.changes = state.read_changes()
  pending.new_batches = args.list(function() return { id = args.text(), follow_ups = args.text() } end)
  pending.joined_batches = args.list(args.text)
  pending.sealed_batches = args.list(args.text)
  pending.child_queues = args.list(function()
    return { name = args.text(), first_key = args.number(), jobs = add.read(args.number()) }
  end)
  pending.output_files = args.optional()
  return pending
end

local function is_stale(reads)
  for _, read in ipairs(reads) do
    local value = state.get(read.key)
    if (value and redis.sha1hex(value) or '') ~= read.sha1 then
      return true
    end
  end
end

-- Returns why the job cannot do that with batches, if it cannot. `parent_batch` is the one that it is in.
local function batch_refusal(pending, parent_batch)
  local batches = require('native/lib/batches')
  if not batches.has_room(#pending.new_batches) then
    return 'the tenant has ' .. batches.MAX .. ' batches that have not finished; seal or finish some'
  end
  for _, id in ipairs(pending.joined_batches) do
    local batch = batches.load(id)
    if not batch or (batch.sealed and id ~= parent_batch) then
      return 'a child cannot join the batch ' .. id .. (batch and ', which is sealed' or ', which does not exist')
    end
  end
end

local function lacks_a_file(pending)
  for _, queue in ipairs(pending.child_queues) do
    if add.find_missing_file(queue.jobs) then
      return true
    end
  end
  return pending.output_files and require('native/lib/files').find_missing(pending.output_files)
end

-- Returns why the effects cannot be stored, if they cannot.
local function refusal(child_queues, growth, leaving)
  local count = -leaving
  local bytes = 0
  local new_types = 0
  local wrong_key = nil
  for _, queue in ipairs(child_queues) do
    index.switch_to(queue.name, queue.first_key)
    wrong_key = wrong_key or (not checked[queue.name] and guard.find_wrong_key())
    checked[queue.name] = not wrong_key
    count = count + queue.jobs.count
    bytes = bytes + queue.jobs.bytes
    new_types = new_types + (wrong_key and 0 or add.new_types())
  end
  index.switch_to(args.settings.queue)
  if wrong_key then
    return "a child's queue cannot be written to, because the key " .. wrong_key .. ' has the wrong type; delete it'
  end
  local quota = tenant.passed_quota('state_bytes', growth) or add.passed_quota(count, bytes, new_types)
  return quota and "its state or its children would pass the tenant's quota " .. quota:gsub(' ', ' of ')
end

-- Returns 'committed', 'conflict', or 'refused' and the reason. Only the first has written anything.
-- `leaving` jobs, the parent among them, are about to leave the queue.
function effects.commit(pending, parent_id, leaving)
  if is_stale(pending.reads) or not tenant.exists() then
    return 'conflict'
  end
  local parent = meta.load(parent_id)
  local has_batches = #pending.new_batches + #pending.joined_batches > 0
  local problem = state.resolve(pending.changes) or (has_batches and batch_refusal(pending, parent.batch))
  if problem then
    return 'refused', problem
  end
  if lacks_a_file(pending) then
    return 'refused', 'one of its files was removed before the job could be acknowledged'
  end
  totals.commit()
  local reason = refusal(pending.child_queues, pending.changes.growth, leaving)
  if reason then
    return 'refused', reason
  end

  state.store(pending.changes)
  for _, new in ipairs(pending.new_batches) do
    require('native/lib/batches').create(new.id, cjson.decode(new.follow_ups))
  end
  if pending.output_files then
    require('native/lib/job_files').keep_output(parent_id, parent, pending.output_files)
  end
  local as_parent = { id = index.job_id(parent_id), batch = parent.batch }
  for _, queue in ipairs(pending.child_queues) do
    index.switch_to(queue.name, queue.first_key)
    add.store(queue.jobs, as_parent)
  end
  index.switch_to(args.settings.queue)
  for _, id in ipairs(pending.sealed_batches) do
    require('native/lib/batches').seal(id)
  end
  return 'committed'
end

return effects
