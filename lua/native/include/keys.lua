-- Names for KEYS. A script for a partition gets the first six; a script for a queue gets them all, and
-- then its own. docs/keys.md says what each holds.
local keys = {
  format = KEYS[1],
  tenants = KEYS[2],
  handlers = KEYS[3],
  queues = KEYS[4],
  ready = KEYS[5],
  due = KEYS[6],

  unclaimed = KEYS[7],
  delayed = KEYS[8],
  claimed = KEYS[9],
  abandoned = KEYS[10],
  id_by_sha1 = KEYS[11],
  sha1_by_id = KEYS[12],
  attempts = KEYS[13],
  data = KEYS[14],

  components = KEYS[24],
}
require('include/record_keys')(keys, 15)

function keys.own(position)
  return KEYS[24 + position]
end

-- Everything that a queue holds apart from its handler. The eight structures come first.
function keys.of_jobs()
  return unpack(KEYS, 7, 23)
end

return keys
