-- What is on its way to a queue whose keys the script was not given. That queue's housekeeping takes it.
--
-- Returns one kind of such things. Its members in z-outbox are `prefix`, a queue, a space and a unique name.
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('native/lib/index')
local keys = require('lib/keys')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

return function(prefix)
  local outbox = {}

  local function range()
    return '[' .. prefix .. index.queue .. ' ', '(' .. prefix .. index.queue .. '!'
  end

  function outbox.post(queue, name, payload)
    if tenant.exists() then
      local member = prefix .. queue .. ' ' .. name
      totals.add_to_tenant(#payload - redis.call('HSTRLEN', keys.outbox_data, member))
      redis.call('ZADD', keys.outbox, 0, member)
      redis.call('HSET', keys.outbox_data, member, payload)
      redis.call('SADD', keys.queues, queue)
      index.mark_due(clock.now, queue)
    end
  end

  function outbox.count()
    return redis.call('ZLEXCOUNT', keys.outbox, range())
  end

  -- Gives `deliver` the name and payload of up to `count` of this queue's. It returns true to end the step early.
  function outbox.drain(count, deliver)
    local from, to = range()
    local bytes = 0
    for _, member in ipairs(redis.call('ZRANGEBYLEX', keys.outbox, from, to, 'LIMIT', 0, count)) do
      local payload = redis.call('HGET', keys.outbox_data, member) or ''
      redis.call('ZREM', keys.outbox, member)
      redis.call('HDEL', keys.outbox_data, member)
      totals.add_to_tenant(-#payload)
      bytes = bytes + #payload
      local is_enough = tenant.exists() and deliver(member:sub(#prefix + #index.queue + 2), payload)
      if is_enough or bytes >= collections.STEP_BYTES then
        break
      end
    end
  end

  return outbox
end
