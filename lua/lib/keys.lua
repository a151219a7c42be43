-- Gives each of KEYS its name. The backend's come first, and then the script's own.
--
-- The library defines KEY_TABLE and NAMED_KEYS from the backend's keys.rs, in host/queue/src/backends.
-- docs/internals/keys.md says what each key holds.
local names = KEY_TABLE.names

local keys = NAMED_KEYS

function keys.own(position)
  return KEYS[#names + position]
end

-- Makes the names stand for another queue's keys, which begin at that position among the script's own. With no
-- position, they stand for the script's queue again.
function keys.switch_to(own_position)
  local first = KEY_TABLE.first_of_jobs
  local shift = own_position and #names + own_position - first or 0
  for position = first, #names do
    keys[names[position]] = KEYS[position + shift]
  end
end

-- Everything that a queue holds apart from its handler.
function keys.of_jobs()
  return unpack(KEYS, KEY_TABLE.first_of_jobs, KEY_TABLE.last_of_jobs)
end

return keys
