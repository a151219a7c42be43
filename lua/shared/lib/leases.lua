-- One lease covers all the jobs of one claim: its token maps to their ids, and to the time it ends.
local clock = require('lib/clock')
local index = require('backend/index')
local keys = require('lib/keys')

local leases = {}

-- The ids that the token still holds, in the order they were claimed.
function leases.ids(token)
  local ids = {}
  local count = 0
  for id in (redis.call('HGET', keys.leases, token) or ''):gmatch('[^\n]+') do
    count = count + 1
    ids[count] = id
  end
  return ids
end

-- With no ids, the lease is over. Returns them as lines.
function leases.set_ids(token, ids)
  local lines = table.concat(ids, '\n')
  if #ids > 0 then
    redis.call('HSET', keys.leases, token, lines)
  else
    redis.call('HDEL', keys.leases, token)
    redis.call('ZREM', keys.lease_ends, token)
  end
  return lines
end

local function is_between_ids(lines, position)
  return position == 0 or position > #lines or lines:sub(position, position) == '\n'
end

-- Takes rows of ids, each given as lines, out of the lease, without making a string of each id.
-- Returns false and changes nothing unless it holds them all, and in this order.
function leases.remove_rows(token, rows)
  local lines = redis.call('HGET', keys.leases, token)
  local rest = {}
  local at = 1
  for _, row in ipairs(rows) do
    local first, last = (lines or ''):find(row, at, true)
    if not first or last < first or not is_between_ids(lines, first - 1) or not is_between_ids(lines, last + 1) then
      return false
    end
    rest[#rest + 1] = first > at and lines:sub(at, first - 2) or nil
    at = last + 2
  end
  rest[#rest + 1] = at <= #lines and lines:sub(at) or nil
  leases.set_ids(token, rest)
  return true
end

function leases.extend(token, lease_ms)
  redis.call('ZADD', keys.lease_ends, clock.now + lease_ms, token)
  index.mark_due(clock.now + lease_ms)
end

return leases
