-- Names for KEYS. A script for a partition or a tenant gets the first six. A script for a queue also gets
-- the tenant's two and the queue's, and then its own. docs/keys.md says what each holds.
local name_records = require('include/record_keys')

local keys = {
  format = KEYS[1],
  tenants = KEYS[2],
  handlers = KEYS[3],
  queues = KEYS[4],
  ready = KEYS[5],
  due = KEYS[6],

  totals = KEYS[7],
  values = KEYS[8],
}

local FIRST_OF_QUEUE, FIRST_OWN = 9, 28

-- Names the keys of the queue that begin at that position among the script's own; with none, the keys of
-- the queue that the script is for.
function keys.bind(own_position)
  local first = own_position and FIRST_OWN + own_position - 1 or FIRST_OF_QUEUE
  keys.unclaimed, keys.delayed, keys.claimed, keys.abandoned = unpack(KEYS, first, first + 3)
  keys.id_by_sha1, keys.sha1_by_id, keys.attempts, keys.data = unpack(KEYS, first + 4, first + 7)
  name_records(keys, first + 8)
  keys.components, keys.variables = unpack(KEYS, first + 17, first + 18)
end
keys.bind()

function keys.own(position)
  return KEYS[FIRST_OWN + position - 1]
end

-- Everything that a queue holds apart from its handler. The eight structures come first.
function keys.of_jobs()
  return unpack(KEYS, FIRST_OF_QUEUE, FIRST_OF_QUEUE + 16)
end

return keys
