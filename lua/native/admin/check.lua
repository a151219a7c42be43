-- One bounded step of checking a queue's invariants. See shared/lib/check_base_queue.lua.
local batches = require('native/lib/batches')
local expect = require('lib/findings').expect
local files = require('native/lib/files')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local job_files = require('native/lib/job_files')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local leases = require('shared/lib/leases')
local lookup = require('native/lib/lookup')
local messages = require('native/lib/runs/messages')
local meta = require('shared/lib/meta')
local order = require('native/lib/order')
local policy = require('shared/lib/policy')
local ready_lists = require('native/lib/ready_lists')
local results = require('shared/lib/results')
local run_versions = require('native/lib/runs/versions')

local function is_in(place, id)
  return redis.call('ZSCORE', keys[place], id)
end

-- Reads every lease at once: there are only as many claimed jobs as the daemons can hold.
local function check_leases()
  local leased = {}
  local count = 0
  for _, token in ipairs(redis.call('HKEYS', keys.leases)) do
    expect(is_in('lease_ends', token), 'lease %s never ends', token)
    for _, id in ipairs(leases.ids(token)) do
      expect(not leased[id], 'job %s is under two leases', id)
      expect(is_in('claimed', id), 'job %s has a lease but is not claimed', id)
      leased[id] = true
      count = count + 1
    end
  end
  for _, id in ipairs(redis.call('SMEMBERS', keys.cancelled)) do
    expect(leased[id], 'job %s is marked as cancelled but is not claimed', id)
  end
  local claimed = redis.call('ZCARD', keys.claimed)
  expect(count == claimed, '%d jobs are claimed but %d have a lease', claimed, count)
end

local function check_index()
  local stored = redis.call('HLEN', keys.data)
  local ready = lookup.count()
  local is_marked_ready = redis.call('SISMEMBER', keys.ready, index.queue) == 1
  expect(is_marked_ready == (ready > 0), 's-ready disagrees with the %d ready jobs', ready)
  expect(stored == 0 or redis.call('SISMEMBER', keys.queues, index.queue) == 1, 's-queues lacks the queue')

  policy.load()
  local due = tonumber(is_in('due', index.queue)) or math.huge
  local waits = { delayed = 0, awaiting = 0, lease_ends = 0, expiring_ends = 0, abandoned = policy.keep_abandoned_ms }
  for name, wait_ms in pairs(waits) do
    local first = redis.call('ZRANGE', keys[name], 0, 0, 'WITHSCORES')[2]
    expect(not first or due <= tonumber(first) + wait_ms, 'z-due is later than the first entry of %s', keys[name])
  end
  expect(due < math.huge or not results.next_due(), 'z-due lacks the queue, which has results to prune')
  expect(due < math.huge or follow_ups.count() + messages.count() == 0, 'z-due lacks the queue, which z-outbox has')
end

local function check_ready(id, list)
  local entry = meta.load(id)
  expect(ready_lists.of(entry) == list and not entry.turn, 'job %s is in the wrong ready list', id)
end

local function check_waiting(member, _, check_place)
  local id = order.id(member)
  local entry = meta.load(id)
  check_place('waiting', id)
  expect(entry.turn and order.member(id, entry) == member, 'job %s waits, and h-meta does not say so', id)
  expect(redis.call('HEXISTS', keys.order, entry.order or '') == 1, 'job %s waits for a key that no job holds', id)
end

local function check_awaiting(id, _, check_place)
  local entry = meta.load(id)
  check_place('waiting', id)
  expect((entry.received or 0) < (entry.wake_at or math.huge), 'run %s waits for what it has received', id)
end

local function check_holders(key, ids)
  for _, id in ipairs(order.split(ids)) do
    local entry = meta.load(id)
    local may_hold = entry.order == key and not entry.turn and not is_in('abandoned', id)
    expect(may_hold, 'job %s wrongly holds an order key', id)
  end
end

local function check_entry(id, json)
  local entry = meta.decode(json)
  local has_ended = is_in('abandoned', id)
  if entry.order and not has_ended then
    local waits = entry.turn and is_in('waiting', order.member(id, entry))
    local holders = ' ' .. (redis.call('HGET', keys.order, entry.order) or '') .. ' '
    expect(waits or holders:find(' ' .. id .. ' ', 1, true), 'job %s neither holds its key nor waits', id)
  end
  if entry.batch or entry.follow_up then
    expect(not has_ended, 'job %s is abandoned, and is still waited for', id)
    expect(redis.call('HEXISTS', keys.queue_info, 'tied') == 1, 'h-state does not count job %s as waited for', id)
  end
  expect(journal.exists(id) == (entry.pieces ~= nil), 'h-meta and h-steps disagree on the journal of job %s', id)
  if entry.version then
    expect(run_versions.has_runs(entry.version), 'h-state does not count run %s on its version', id)
  end
  if entry.files then
    local list = job_files.list(id)
    expect(list and not files.find_missing(list), 'job %s has a file that h-files lacks', id)
  end
  if entry.batch then
    local batch = batches.load(entry.batch)
    expect(batch and batch.succeeded + batch.failed < batch.total, 'the batch of job %s does not count it', id)
  end
end

return require('shared/lib/check_base_queue')({
  totals = function()
    check_leases()
    check_index()
  end,
  high = check_ready,
  unclaimed = check_ready,
  low = check_ready,
  waiting = check_waiting,
  awaiting = check_awaiting,
  order = check_holders,
  meta = check_entry,
})
