-- The children that a run waits for, so that they can be cancelled with it. The field `ID children` of h-steps has a
-- line of QUEUE STEM COUNT for each call or map.
local keys = require('lib/keys')
local messages = require('native/lib/runs/messages')

local children = {}

function children.set(id, lines)
  redis.call('HSET', keys.steps, id .. ' children', lines)
end

function children.forget(id)
  redis.call('HDEL', keys.steps, id .. ' children')
end

function children.cancel(id)
  local lines = redis.call('HGET', keys.steps, id .. ' children') or ''
  for queue, stem, count in lines:gmatch('([^ \n]+) ([^ \n]+) (%d+)\n') do
    messages.cancel_children(queue, stem, 0, count)
  end
end

return children
