-- This queue's entries in the partition's index, which tells daemons where to look and when.
--
-- Settings: queue (as `tenant:type`), channel (for hints)
local args = require('include/args')
local clock = require('include/clock')
local keys = require('layout/keys')

local queue, channel = args.settings.queue, args.settings.channel
local index = { queue = queue, tenant = queue:match('^[^:]+') }

-- Daemons read the index every second, so only what is due sooner than this needs a hint.
local HINT_WITHIN_MS = 2000

function index.has_handler(handler)
  return redis.call('HGET', keys.handlers, queue) == handler
end

function index.hint_ready()
  redis.call('PUBLISH', channel, queue)
end

function index.mark_ready()
  if redis.call('SADD', keys.ready, queue) == 1 then
    index.hint_ready()
  end
end

-- Asks for housekeeping at `time`, unless it is due earlier anyway.
function index.mark_due(time)
  local moved = redis.call('ZADD', keys.due, 'LT', 'CH', time, queue) == 1
  if moved and time - clock.now < HINT_WITHIN_MS then
    redis.call('PUBLISH', channel, queue .. ' ' .. math.max(time - clock.now, 0))
  end
end

-- For a queue that holds nothing. It stays listed for as long as it has a handler.
function index.retire()
  redis.call('SREM', keys.ready, queue)
  redis.call('ZREM', keys.due, queue)
  if redis.call('HEXISTS', keys.handlers, queue) == 0 then
    redis.call('SREM', keys.queues, queue)
    redis.call('UNLINK', keys.state, keys.components)
  end
end

return index
