-- For queues shared with PHP, which moves jobs without a look at our leases: who last claimed each job
-- from our side, and the mark that this left in PHP's keys. While the mark stands, the claim does.
local clock = require('include/clock')
local keys = require('layout/keys')

local owners = {}

function owners.set(ids, token, marks)
  local fields = {}
  for i, id in ipairs(ids) do
    fields[2 * i - 1], fields[2 * i] = id, token .. ' ' .. marks[i] .. ' ' .. clock.stamp
  end
  redis.call('HSET', keys.owners, unpack(fields))
end

-- For each id its mark, or false if `token` is not its owner.
function owners.marks(ids, token)
  local marks = redis.call('HMGET', keys.owners, unpack(ids))
  for i, entry in ipairs(marks) do
    local owner, mark = (entry or ''):match('^(%S+) (%S+)')
    marks[i] = owner == token and mark
  end
  return marks
end

function owners.since(id)
  return tonumber((redis.call('HGET', keys.owners, id) or ''):match('%d+$'))
end

function owners.forget(ids)
  redis.call('HDEL', keys.owners, unpack(ids))
end

return owners
