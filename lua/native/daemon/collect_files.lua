-- One bounded step of removing a tenant's lists and files that are due in z-files. A file stays there until its object
-- has been deleted, so that a daemon's death leaves none behind.
--
-- ARGV: fields of h-files
-- Reply: the ids whose objects the caller is to delete
require('lib/guard')
local args = require('lib/args')
local clock = require('lib/clock')
local files = require('native/lib/files')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')

local STEP_BYTES = 128 * 1024
local DELETE_AGAIN_MS = 10000

local fields = args.rest(args.text)

local to_delete = {}

local function collect_file(id)
  local record = files.load(id)
  if record and record.refs > 0 then
    return files.unschedule(id)
  elseif record then
    files.forget(id, record)
  end
  if not (record and record.pieces) then
    files.remove_at(id, clock.now + DELETE_AGAIN_MS)
    table.insert(to_delete, id)
  end
end

maxmemory.ignore(keys.files)
local bytes = 0
for _, field in ipairs(fields) do
  local due_ms = tonumber(redis.call('ZSCORE', keys.unused_files, files.member(field))) or math.huge
  local list_name = field:match('^list:(.*)')
  if due_ms <= clock.now and list_name and bytes < STEP_BYTES then
    bytes = bytes + #(files.list(list_name) or '')
    if redis.call('HDEL', keys.files, 'released:' .. list_name) == 1 then
      files.set_list(list_name, nil)
    end
    files.unschedule(field)
  elseif due_ms <= clock.now and not list_name then
    collect_file(field)
  end
end
return to_delete
