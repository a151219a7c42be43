-- How many of the queue's runs are on each version, so that a deploy keeps those versions. A run's version is its
-- number, a colon and the start of its digest, because the numbers begin again when a handler is removed.
local keys = require('lib/keys')
local stored = require('lib/stored')

local versions = {}

local function count(version, change)
  if version and stored.increment(keys.queue_info, 'runs:' .. version, change) <= 0 then
    redis.call('HDEL', keys.queue_info, 'runs:' .. version)
  end
end

-- With no `version`, the run has ended. The caller stores the entry.
function versions.set(entry, version)
  if entry.version ~= version then
    count(entry.version, -1)
    count(version, 1)
    entry.version = version
  end
end

function versions.has_runs(version)
  return redis.call('HEXISTS', keys.queue_info, 'runs:' .. version) == 1
end

return versions
