-- Reads ARGV from left to right. Every call begins with the queue that it is about (empty if none) and
-- the channel for hints; a script's header lists what follows those two.
local args = { queue = ARGV[1], channel = ARGV[2] }
local position = 2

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

function args.remain()
  return position < #ARGV
end

return args
