-- Stands before every script. Redis undoes nothing when a script fails, so what could stop one is checked first: the
-- user's permissions and the format here, and the types of the keys in lib/guard.lua.

-- Ends a script that has written nothing. The caller finds the reason between the brackets.
local function refuse(reason)
  error('<<' .. reason .. '>>', 0)
end

-- The library defines COMMANDS: for a script that writes, each command that it may call, with the number of
-- arguments after the key. Redis 6.2 has no way to ask.
if redis.acl_check_cmd then
  local may_call = redis.acl_check_cmd
  -- A user that is limited to one tenant may only read the first keys.
  local key = KEYS[#KEYS]
  local blanks = { '', '', '' }
  local denied = nil
  for i = 1, #COMMANDS, 2 do
    if not may_call(COMMANDS[i], key, unpack(blanks, 1, COMMANDS[i + 1])) then
      denied = (denied or 'DENIED') .. ' +' .. COMMANDS[i]
    end
  end
  if denied then
    refuse(denied)
  end
end

local format = redis.call('GET', KEYS[1])
if format and format ~= '1' and format ~= '2' then
  return redis.error_reply('FORMAT ' .. format)
end

local loaded = {}

-- The library makes this of all the modules that the script may need, and puts a number in place of each one's name.
local run_module -- luacheck: ignore 221

local function require(module) -- luacheck: ignore
  local value = loaded[module] or run_module(module)
  loaded[module] = value
  return value
end
