-- Reads what is stored without trusting it, so that a damaged value cannot make a script fail halfway.
local stored = {}

-- Returns nil for anything but a whole number that Lua holds exactly.
function stored.integer(text)
  return text and #text <= 15 and text:find('^-?%d+$') and tonumber(text) or nil
end

-- Returns nil for anything but a number from 0 to 999,999,999.
function stored.count(text)
  return text and #text <= 9 and text:find('^%d+$') and tonumber(text) or nil
end

-- A damaged cursor starts its scan again.
function stored.cursor(text)
  return text and #text <= 19 and text:match('^%d+$') or '0'
end

-- Returns false for a key that is absent or is no string.
function stored.string(key)
  local value = redis.pcall('GET', key)
  return type(value) == 'string' and value
end

-- Returns the new count. A damaged one starts again from 0.
function stored.increment(hash, field, amount)
  -- Redis 7.2 can write a round number with an exponent. Adding 0 turns -0 into 0.
  local digits = string.format('%.0f', amount + 0)
  local sum = redis.pcall('HINCRBY', hash, field, digits)
  if type(sum) == 'number' then
    return sum
  end
  redis.call('HSET', hash, field, digits)
  return amount
end

local function is_valid(value, rule)
  if rule == 'number' then
    return type(value) == 'number' and math.abs(value) < 2 ^ 53
  elseif type(rule) == 'function' then
    return rule(value)
  end
  return (not rule or type(value) == rule) and (type(value) == 'string' or pcall(cjson.encode, value))
end

-- `rules` maps a field's name to its type, or to a function that tests it. `otherwise` is the rule for other fields.
-- Returns the valid fields and, if anything was left out, the reason.
function stored.record(json, rules, otherwise)
  local is_json, record = pcall(cjson.decode, json or '{}')
  if not is_json or type(record) ~= 'table' then
    return {}, 'it is not a JSON object'
  end
  local damage
  for name, value in pairs(record) do
    if type(name) ~= 'string' or not is_valid(value, rules[name] or otherwise) then
      record[name] = nil
      damage = 'a field is not valid'
    end
  end
  return record, damage
end

-- For records that are never written back.
function stored.is_anything(_value)
  return true
end

function stored.is_number(value)
  return type(value) == 'number'
end

function stored.is_follow_up(value)
  return type(value) == 'table' and type(value.queue) == 'string' and type(value.data or '') == 'string'
    and type(value.run or '') == 'string' and pcall(cjson.encode, value)
end

return stored
