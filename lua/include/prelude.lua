-- Stands before every script: data in a format that this version does not know is left alone.
local format = redis.call('GET', KEYS[1])
if format and format ~= '1' then
  return redis.error_reply('FORMAT ' .. format)
end
