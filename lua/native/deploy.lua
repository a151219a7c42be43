-- Makes a handler the queue's current one, and deletes every other component. The caller stores the
-- component itself, because 64 MiB would hold Redis up for long on its way through Lua.
--
-- ARGV: digest, handler (JSON), policy
-- Reply: 1, or 0 if the component has yet to be stored
-- Errors: TENANT, QUOTA
local args = require('include/args')
local clock = require('include/clock')
local index = require('layout/index')
local keys = require('layout/keys')
local policy = require('include/policy')
local tenant = require('layout/tenant')

local digest, handler = args.text(), args.text()
policy.read()

local is_new = redis.call('HEXISTS', keys.handlers, index.queue) == 0
local quota = is_new and tenant.passed_quota('handlers', 1)
if quota or not tenant.exists() then
  redis.call('UNLINK', keys.components)
  return quota and redis.error_reply('QUOTA ' .. quota) or tenant.unknown()
elseif redis.call('HEXISTS', keys.components, digest) == 0 then
  return 0
end

tenant.begin_adding()
redis.call('HSET', keys.handlers, index.queue, handler)
for _, other in ipairs(redis.call('HKEYS', keys.components)) do
  if other ~= digest then
    redis.call('HDEL', keys.components, other)
  end
end
if tenant.name ~= tenant.ALL then
  redis.call('HINCRBY', keys.totals, 'handlers', is_new and 1 or 0)
  redis.call('SADD', keys.queues, index.queue)
  policy.store()
  -- The new policy may keep less than the old one, and jobs may have been waiting for a handler.
  index.mark_due(clock.now)
  index.hint_ready()
end
return 1
