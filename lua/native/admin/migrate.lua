-- Moves a run to another version, unless it has gone on since the caller read it.
--
-- ARGV: id, the number of its last checkpoint, the version, the journal's line for that
-- Reply: 1, or 0 if it has gone on, is running or has ended
require('lib/guard')
local args = require('lib/args')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local totals = require('native/lib/totals')
local versions = require('native/lib/runs/versions')

local id = args.text()
local saves = args.number()
local version = args.text()
local line = args.text()

local entry = meta.load(id)
if entry.version == version then
  return 1
elseif entry.saves ~= saves or redis.call('ZSCORE', keys.claimed, id) then
  return 0
end
journal.append(id, entry, line)
versions.set(entry, version)
meta.store(id, entry)
totals.commit()
return 1
