-- Names for KEYS: MediaWiki's keys and ours, and then the script's own.
local keys = {
  format = KEYS[1],
  queues_with_jobs = KEYS[2],
  types = KEYS[3],

  unclaimed = KEYS[4],
  delayed = KEYS[5],
  claimed = KEYS[6],
  abandoned = KEYS[7],
  id_by_sha1 = KEYS[8],
  sha1_by_id = KEYS[9],
  attempts = KEYS[10],
  data = KEYS[11],

  owners = KEYS[12],
}
require('include/record_keys')(keys, 13)

function keys.own(position)
  return KEYS[21 + position]
end

function keys.of_jobs()
  return unpack(KEYS, 4, 21)
end

return keys
