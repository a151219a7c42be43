-- Makes a handler the queue's current one, and deletes every other component. The caller stores
-- the component itself, because 64 MiB would hold Redis up for long on its way through Lua.
--
-- ARGV: digest, handler (JSON), policy
-- Reply: 1, or 0 if the component has yet to be stored
local args = require('include/args')
local clock = require('include/clock')
local index = require('layout/index')
local keys = require('layout/keys')
local partition = require('layout/partition')
local policy = require('include/policy')

local digest, handler = args.text(), args.text()
policy.read()

if redis.call('HEXISTS', keys.components, digest) == 0 then
  return 0
end
partition.begin_adding()
redis.call('HSET', keys.handlers, index.queue, handler)
redis.call('SADD', keys.queues, index.queue)
policy.store()
for _, other in ipairs(redis.call('HKEYS', keys.components)) do
  if other ~= digest then
    redis.call('HDEL', keys.components, other)
  end
end

-- The new policy may keep less than the old one, and jobs may have been waiting for a handler.
index.mark_due(clock.now)
index.hint_ready()
return 1
