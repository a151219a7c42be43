-- Every script that writes requires this before it does. It refuses the script if a key has the wrong type, so that
-- no command can fail for that halfway.
local keys = require('lib/keys')

local guard = {}

-- The cheapest way to learn that a key is absent, or has the type.
local LENGTH_OF = { hash = 'HLEN', list = 'LLEN', set = 'SCARD', zset = 'ZCARD', string = 'GET' }

local function has_type(key, expected)
  if not LENGTH_OF[expected] then
    local found = redis.call('TYPE', key).ok
    return found == 'none' or found == expected
  end
  local reply = redis.pcall(LENGTH_OF[expected], key)
  if type(reply) == 'table' and not reply.err:find('WRONGTYPE', 1, true) then
    refuse('DENIED +' .. LENGTH_OF[expected]:lower())
  end
  return type(reply) ~= 'table'
end

-- For a script's own keys.
function guard.expect(expected, ...)
  for _, key in ipairs({ ... }) do
    if not has_type(key, expected) then
      refuse('TYPE ' .. key)
    end
  end
end

-- The keys that a queue of plain jobs has, and the one that a tenant's own Redis user may not ask about with EXISTS.
local IS_USUAL = {
  tenants = true, handlers = true, queues = true, ready = true, due = true, totals = true, queue_info = true,
  versions = true, data = true, unclaimed = true, claimed = true, attempts = true, leases = true, lease_ends = true,
  meta = true, delayed = true, results = true, result_order = true, unused_files = true,
}

-- One call for them all, since this is much of what a script costs.
local function has_only_usual_keys()
  local others = {}
  for position = 2, #KEY_TABLE.names do
    local name = KEY_TABLE.names[position]
    others[#others + 1] = not IS_USUAL[name] and keys[name] or nil
  end
  return #others > 0 and redis.pcall('EXISTS', unpack(others)) == 0
end

-- Returns one of the backend's keys that has the wrong type, if there is one.
function guard.find_wrong_key()
  local names = KEY_TABLE.names
  local types = KEY_TABLE.types
  local checks_all = not has_only_usual_keys()
  -- The prelude has read the first, which is the format.
  for position = 2, #names do
    local name = names[position]
    if (checks_all or IS_USUAL[name]) and not has_type(keys[name], types[position]) then
      return keys[name]
    end
  end
end

local wrong = guard.find_wrong_key()
if wrong then
  refuse('TYPE ' .. wrong)
end

return guard
