-- What is known of a schedule's ticks: next_ms, last_ms, last_job, paused, and from_ms (when its times were last
-- changed).
local stored = require('lib/stored')

local FIELDS = { next_ms = 'number', last_ms = 'number', last_job = 'string', from_ms = 'number', paused = 'boolean' }

return function(hash, name)
  return (stored.record(redis.call('HGET', hash, name), FIELDS))
end
