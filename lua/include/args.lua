-- Reads ARGV from left to right. Every call begins with the layout's settings, as JSON; a script's header
-- lists what follows them.
local args = { settings = cjson.decode(ARGV[1]) }
local position = 1

function args.text()
  position = position + 1
  return ARGV[position]
end

function args.number()
  return tonumber(args.text())
end

-- An empty argument stands for "none".
function args.optional()
  local text = args.text()
  return text ~= '' and text or nil
end

-- Passes over `count` arguments, and returns the position of the first.
function args.skip(count)
  position = position + count
  return position - count + 1
end

function args.remain()
  return position < #ARGV
end

return args
