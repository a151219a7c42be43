-- Stands before every script: data in a format that this version does not know is left alone.
local format = redis.call('GET', KEYS[1])
if format and format ~= '1' then
  return redis.error_reply('FORMAT ' .. format)
end

local loaded = {}

-- The library has made each module a function, and put that in place of its name.
local function require(module) -- luacheck: ignore
  loaded[module] = loaded[module] or module()
  return loaded[module]
end
