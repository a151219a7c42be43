-- A tenant's files and components, and the lists that keep them alive. All are fields of h-files:
--   ID                a record: size, total (the quota that it counts towards), sha256, pieces, refs
--   list:NAME         JSON that names files by "id". Each list counts in their refs
--   released:NAME     marks a list that is to go
--   component:DIGEST  that component's ID
--   piece:ID:N        a part of a component that is kept in Redis
-- The partition's z-files has `TENANT FIELD` for each record and list that is to go, by when.
local clock = require('lib/clock')
local keys = require('lib/keys')
local stored = require('lib/stored')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

local files = {}

-- An empty file costs the store and Redis something too.
local LEAST_BYTES = 4096

local FIELDS = { size = 'number', total = 'string', sha256 = 'string', pieces = 'number', refs = 'number' }

-- A damaged record counts as none.
function files.load(id)
  local record, damage = stored.record(redis.call('HGET', keys.files, id), FIELDS)
  return not damage and record.size and record.total and record.refs and record
end

function files.store(id, record)
  redis.call('HSET', keys.files, id, cjson.encode(record))
end

function files.counted_bytes(record)
  return math.max(record.size, LEAST_BYTES)
end

function files.member(field)
  return tenant.name .. ' ' .. field
end

function files.remove_at(field, time)
  redis.call('ZADD', keys.unused_files, time, files.member(field))
end

function files.unschedule(field)
  redis.call('ZREM', keys.unused_files, files.member(field))
end

-- Marked in the tenant's own key too, because a neighbour's daemon can write to z-files.
function files.release_list(name, time)
  redis.call('HSET', keys.files, 'released:' .. name, '')
  files.remove_at('list:' .. name, time)
end

function files.of_component(digest)
  local id = redis.call('HGET', keys.files, 'component:' .. digest)
  return id and files.load(id) and id
end

-- After this nothing can refer to it. Its object, if it has one, is for a daemon to delete.
function files.forget(id, record)
  redis.call('HDEL', keys.files, id)
  totals.change_tenant(record.total, -files.counted_bytes(record))
  if record.sha256 and redis.call('HGET', keys.files, 'component:' .. record.sha256) == id then
    redis.call('HDEL', keys.files, 'component:' .. record.sha256)
  end
  for number = 1, record.pieces or 0 do
    redis.call('HDEL', keys.files, 'piece:' .. id .. ':' .. number)
  end
  if record.pieces then
    files.unschedule(id)
  else
    files.remove_at(id, clock.now)
  end
end

local function ids_in(list)
  return list:gmatch('"id":"(%x+)"')
end

function files.find_missing(list)
  for id in ids_in(list) do
    if not files.load(id) then
      return id
    end
  end
end

local function refer(list, change)
  for id in ids_in(list) do
    local record = files.load(id)
    if record and record.refs + change > 0 then
      record.refs = record.refs + change
      files.store(id, record)
      files.unschedule(id)
    elseif record then
      files.forget(id, record)
    end
  end
end

function files.list(name)
  return redis.call('HGET', keys.files, 'list:' .. name)
end

-- Replaces a list or, with no `list`, removes it. That takes time for each file in the old one and the new.
function files.set_list(name, list)
  local old = files.list(name)
  if list then
    redis.call('HSET', keys.files, 'list:' .. name, list)
    refer(list, 1)
  else
    redis.call('HDEL', keys.files, 'list:' .. name)
  end
  if old then
    refer(old, -1)
  end
  -- A handler's list is no job's data.
  if not name:find(' versions$') then
    totals.add_to_tenant(#(list or '') - #(old or ''))
  end
end

return files
