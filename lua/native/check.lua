-- One bounded step of checking a queue's invariants. Each finding is true at one instant, so it holds
-- on a queue that is being worked.
--
-- ARGV: 'totals'    or    'twice', id    or    the name of a key in `CHECKS`, cursor
-- Reply: {next cursor ('0' at the end), findings, the ready ids that were read}
local args = require('include/args')
local index = require('native/include/index')
local keys = require('native/include/keys')
local leases = require('native/include/leases')
local policy = require('native/include/policy')
local results = require('native/include/results')

local STEP = 200
local findings = {}

local function expect(holds, message, ...)
  if not holds then
    findings[#findings + 1] = message:format(...)
  end
end

local function has(hash, field)
  return redis.call('HEXISTS', hash, field) == 1
end

local function is_in(place, id)
  return redis.call('ZSCORE', keys[place], id)
end

local function check_place(place, id)
  expect(has(keys.data, id), 'job %s is %s but has no h-data entry', id, place)
  for _, other in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
    expect(other == place or not is_in(other, id), 'job %s is both %s and %s', id, place, other)
  end
  if place == 'claimed' or place == 'abandoned' then
    expect(has(keys.attempts, id), 'job %s is %s but has no h-attempts entry', id, place)
  end
end

local function check_owner(name, id)
  expect(has(keys.data, id), '%s names job %s, which does not exist', name, id)
end

local CHECKS = {
  delayed = function(id) check_place('delayed', id) end,
  claimed = function(id) check_place('claimed', id) end,
  abandoned = function(id) check_place('abandoned', id) end,
  attempts = function(id) check_owner('h-attempts', id) end,
  meta = function(id) check_owner('h-meta', id) end,
  failures = function(id)
    return has(keys.results, id) or check_owner('h-failures', id)
  end,
  id_by_sha1 = function(sha1, id)
    expect(redis.call('HGET', keys.sha1_by_id, id) == sha1, 'h-sha1ById does not mirror job %s', id)
  end,
  sha1_by_id = function(id, sha1)
    expect(redis.call('HGET', keys.id_by_sha1, sha1) == id, 'h-idBySha1 does not mirror job %s', id)
    check_owner('h-sha1ById', id)
    expect(not is_in('claimed', id) and not is_in('abandoned', id), 'job %s kept its SHA-1 when claimed', id)
  end,
}

-- Reads every lease at once: there are only as many claimed jobs as the daemons can hold.
local function check_leases()
  local leased, count = {}, 0
  for _, token in ipairs(redis.call('HKEYS', keys.leases)) do
    expect(is_in('lease_ends', token), 'lease %s never ends', token)
    for _, id in ipairs(leases.ids(token)) do
      expect(not leased[id], 'job %s is under two leases', id)
      expect(is_in('claimed', id), 'job %s has a lease but is not claimed', id)
      leased[id], count = true, count + 1
    end
  end
  local claimed = redis.call('ZCARD', keys.claimed)
  expect(count == claimed, '%d jobs are claimed but %d have a lease', claimed, count)
end

local function check_index(stored, ready)
  local is_marked_ready = redis.call('SISMEMBER', keys.ready, index.queue) == 1
  expect(is_marked_ready == (ready > 0), 's-ready disagrees with the %d ready jobs', ready)
  expect(stored == 0 or redis.call('SISMEMBER', keys.queues, index.queue) == 1, 's-queues lacks the queue')

  policy.load()
  local due = tonumber(is_in('due', index.queue)) or math.huge
  local waits = { delayed = 0, lease_ends = 0, memo_ends = 0, abandoned = policy.keep_abandoned_ms }
  for name, wait_ms in pairs(waits) do
    local first = redis.call('ZRANGE', keys[name], 0, 0, 'WITHSCORES')[2]
    expect(not first or due <= first + wait_ms, 'z-due is later than the first entry of %s', keys[name])
  end
  expect(due < math.huge or not results.next_due(), 'z-due lacks the queue, which has results to prune')
end

local function check_totals()
  local stored, ready = redis.call('HLEN', keys.data), redis.call('LLEN', keys.unclaimed)
  local placed = ready
  for _, place in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
    placed = placed + redis.call('ZCARD', keys[place])
  end
  expect(stored == placed, 'h-data holds %d jobs but %d have a place', stored, placed)

  for _, pair in ipairs({
    { keys.leases, 'ZCARD', keys.lease_ends },
    { keys.memos, 'ZCARD', keys.memo_ends },
    { keys.results, 'LLEN', keys.result_order },
  }) do
    local hash, count, order = unpack(pair)
    expect(redis.call('HLEN', hash) == redis.call(count, order), '%s and %s differ in size', hash, order)
  end
  for _, key in ipairs({ keys.of_jobs() }) do
    expect(redis.call('PTTL', key) < 0, '%s is set to expire', key)
  end
  check_leases()
  check_index(stored, ready)
end

local part, cursor = args.text(), args.text()
if part == 'totals' then
  check_totals()
elseif part == 'twice' then
  local id = cursor
  expect(#redis.call('LPOS', keys.unclaimed, id, 'COUNT', 2) < 2, 'job %s is in l-unclaimed twice', id)
elseif part == 'unclaimed' then
  -- From the end that is claimed, so that new jobs do not shift the pages.
  local ids = redis.call('LRANGE', keys.unclaimed, -cursor - STEP, -cursor - 1)
  for _, id in ipairs(ids) do
    check_place('ready', id)
  end
  return { #ids == STEP and tostring(cursor + STEP) or '0', findings, ids }
else
  local scan = redis.call('TYPE', keys[part]).ok == 'zset' and 'ZSCAN' or 'HSCAN'
  local next_cursor, entries = unpack(redis.call(scan, keys[part], cursor, 'COUNT', STEP))
  for i = 1, #entries, 2 do
    CHECKS[part](entries[i], entries[i + 1])
  end
  return { next_cursor, findings, {} }
end
return { '0', findings, {} }
