-- What scripts must know of a job. Only jobs that use such a feature have an entry.
--
-- A damaged entry keeps the fields that are valid, and gets the field `damage`, which says what was wrong.
local keys = require('lib/keys')
local stored = require('lib/stored')

local meta = {}

local FIELDS = {
  awaited = 'boolean', batch = 'string', conflicts = 'number', damage = 'string', deadline_ms = 'number',
  due_ms = 'number', follow_up = stored.is_follow_up, order = 'string', progress = 'table', ready_ms = 'number',
  files = 'string', root = 'string', root_ms = 'number', trace = 'string', turn = 'string',
  info = 'table', info_bytes = 'number', is_cancelled = 'boolean', caller = stored.is_follow_up,
  version = 'string', saves = 'number', pieces = 'number', journal_bytes = 'number', running = 'string',
  received = 'number', urgent = 'number', wake_at = 'number', sleeps = 'boolean',
  priority = function(value) return value == 'high' or value == 'low' end,
}

function meta.decode(json)
  if not json then
    return {}
  end
  local entry, damage = stored.record(json, FIELDS)
  if (entry.turn and not entry.order) or (entry.root and not entry.root_ms) then
    entry.turn = entry.order and entry.turn
    entry.root = entry.root_ms and entry.root
    damage = 'a field is missing'
  end
  if damage then
    entry.damage = damage .. ': ' .. json:sub(1, 500):gsub('[^ -~]', '?')
  end
  return entry
end

function meta.load(id)
  return meta.decode(redis.call('HGET', keys.meta, id))
end

function meta.store(id, entry)
  if next(entry) then
    redis.call('HSET', keys.meta, id, cjson.encode(entry))
  else
    redis.call('HDEL', keys.meta, id)
  end
end

-- What an entry, or a job's options, count towards the quota. Only long keys do.
function meta.counted_bytes(json)
  local _, before = json:find('"info_bytes":', 1, true)
  return before and stored.count(json:match('^%d+', before + 1)) or 0
end

-- The ids of all entries, if they are so few beside `jobs` that this is quicker than asking for each job.
local function ids_if_few(jobs)
  local count = redis.call('HLEN', keys.meta)
  return (count == 0 and {}) or (count <= jobs / 16 and redis.call('HKEYS', keys.meta))
end

-- False only if none of the jobs has an entry. A caller that knows so can set `ids.have_no_entries`.
function meta.may_have(ids)
  local few = (#ids == 0 or ids.have_no_entries) and {} or ids_if_few(#ids)
  if not few or #few == 0 then
    return not few
  end
  local has_entry = {}
  for _, id in ipairs(few) do
    has_entry[id] = true
  end
  for i = 1, #ids do
    if has_entry[ids[i]] then
      return true
    end
  end
  return false
end

-- The same for `count` ids that are given as lines.
function meta.may_have_among(lines, count)
  local few = ids_if_few(count)
  for _, id in ipairs(few or {}) do
    if lines:find(id, 1, true) then
      return true
    end
  end
  return not few
end

-- Each id's JSON, or false. It may be empty if none has an entry.
function meta.of(ids)
  return meta.may_have(ids) and redis.call('HMGET', keys.meta, unpack(ids)) or {}
end

-- The entries that exist, by position.
function meta.entries(ids)
  local entries = {}
  for i, json in ipairs(meta.of(ids)) do
    entries[i] = json and meta.decode(json) or nil
  end
  return entries
end

-- The ids whose results a producer waits for, as a set.
function meta.awaited(ids)
  local awaited = {}
  for i, json in ipairs(meta.of(ids)) do
    if json and json:find('"awaited":true', 1, true) then
      awaited[ids[i]] = true
    end
  end
  return awaited
end

return meta
