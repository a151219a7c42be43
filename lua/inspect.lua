-- Reads jobs: one by id, or a page of those in one place, in the order they will leave it (results:
-- newest first). A page ends early with the job that takes it past the byte limit.
--
-- ARGV: 'id', id    or    'ready' | 'delayed' | 'claimed' | 'abandoned' | 'ended', offset, count
-- Reply: {how many positions were read, for each job {id, place, its time there, record, attempts, failures}}
local args = require('include/args')
local keys = require('layout/keys')
local places = require('layout/places')
local results = require('include/results')

local MAX_BYTES = 8 * 1024 * 1024

local function chosen_ids(place)
  if place == 'id' then
    return { args.text() }
  end
  local first = args.number()
  local last = first + args.number() - 1
  if place ~= 'ended' then
    return places.list(place, first, last)
  end
  local ids = redis.call('LRANGE', keys.result_order, first, last)
  for i, entry in ipairs(ids) do
    ids[i] = results.id(entry)
  end
  return ids
end

local read, found, bytes = 0, {}, 0
for _, id in ipairs(chosen_ids(args.text())) do
  read = read + 1
  local place, time, record = places.locate(id)
  if not record then
    place, time, record = 'ended', false, results.get(id)
  end
  if record then
    local failures = redis.call('HGET', keys.failures, id) or ''
    found[#found + 1] = { id, place, time, record, redis.call('HGET', keys.attempts, id) or 0, failures }
    bytes = bytes + #record + #failures
    if bytes >= MAX_BYTES then
      break
    end
  end
end
return { read, found }
