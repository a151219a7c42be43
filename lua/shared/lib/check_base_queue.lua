-- One bounded step of checking the base queue. Each finding is true at one instant, so it holds on a
-- queue that is being worked.
--
-- ARGV: 'totals'    or    'twice', id    or    the name of a key, cursor
-- Reply: {next cursor ('0' at the end), findings, the ready ids that were read}
local args = require('lib/args')
local findings = require('lib/findings')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')

local STEP = 200
local LISTS = { 'high', 'unclaimed', 'low' }
local expect = findings.expect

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
  meta = function(id, json)
    local damage = meta.decode(json).damage
    check_owner('h-meta', id)
    expect(not damage, 'the h-meta entry of job %s is damaged: %s', id, damage or '')
  end,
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

local function check_totals()
  local stored = redis.call('HLEN', keys.data)
  local placed = 0
  for _, list in ipairs(LISTS) do
    placed = placed + (keys[list] and redis.call('LLEN', keys[list]) or 0)
  end
  for _, place in ipairs({ 'delayed', 'waiting', 'awaiting', 'claimed', 'abandoned' }) do
    placed = placed + (keys[place] and redis.call('ZCARD', keys[place]) or 0)
  end
  expect(stored == placed, 'h-data holds %d jobs but %d have a place', stored, placed)

  for _, pair in ipairs({
    { keys.leases, 'ZCARD', keys.lease_ends },
    { keys.expiring, 'ZCARD', keys.expiring_ends },
    { keys.results, 'LLEN', keys.result_order },
  }) do
    local hash, count, order = unpack(pair)
    expect(redis.call('HLEN', hash) == redis.call(count, order), '%s and %s differ in size', hash, order)
  end
  for _, key in ipairs({ keys.of_jobs() }) do
    expect(redis.call('PTTL', key) < 0, '%s is set to expire', key)
  end
end

local function check_twice(id)
  local found = 0
  for _, list in ipairs(LISTS) do
    found = found + (keys[list] and #redis.call('LPOS', keys[list], id, 'COUNT', 2) or 0)
  end
  expect(found < 2, 'job %s is in l-unclaimed twice', id)
end

-- `own` has the backend's further checks, by part. Each also gets the check of a job's place.
return function(own)
  local part = args.text()
  local cursor = args.text()
  local function check(entry, value)
    for _, one in pairs({ CHECKS[part], own[part] }) do
      one(entry, value, check_place)
    end
  end
  if part == 'totals' then
    check_totals()
    own.totals()
  elseif part == 'twice' then
    check_twice(cursor)
  elseif redis.call('TYPE', keys[part]).ok == 'list' then
    -- From the end that is claimed, so that new jobs do not shift the pages.
    local ids = redis.call('LRANGE', keys[part], -cursor - STEP, -cursor - 1)
    for _, id in ipairs(ids) do
      check_place('ready', id)
      check(id, keys[part])
    end
    return { #ids == STEP and tostring(cursor + STEP) or '0', findings.all, ids }
  else
    local scan = redis.call('TYPE', keys[part]).ok == 'zset' and 'ZSCAN' or 'HSCAN'
    local next_cursor, entries = unpack(redis.call(scan, keys[part], cursor, 'COUNT', STEP))
    for i = 1, #entries, 2 do
      check(entries[i], entries[i + 1])
    end
    return { next_cursor, findings.all, {} }
  end
  return { '0', findings.all, {} }
end
