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

local function find_among(positions)
  local names, types = KEY_TABLE.names, KEY_TABLE.types
  for i = 1, #positions do
    local key = keys[names[positions[i]]]
    if not has_type(key, types[positions[i]]) then
      return key
    end
  end
end

-- One call for them all, since this is much of what a script costs.
local function are_absent(positions)
  local names, asked = KEY_TABLE.names, { unpack(positions) }
  for i = 1, #asked do
    asked[i] = keys[names[asked[i]]]
  end
  return #asked == 0 or redis.pcall('EXISTS', unpack(asked)) == 0
end

-- Returns one of the backend's keys that has the wrong type, if there is one.
function guard.find_wrong_key()
  local wrong = find_among(KEY_TABLE.usual)
  if wrong or are_absent(KEY_TABLE.rare) then
    return wrong
  end
  return find_among(KEY_TABLE.rare)
end

local wrong = guard.find_wrong_key()
if wrong then
  refuse('TYPE ' .. wrong)
end

return guard
