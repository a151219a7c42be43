-- Reads jobs: one by id, or a page of those in one place, in the order they will leave it (results:
-- newest first). A page ends early with the job that takes it past the byte limit.
--
-- ARGV: 'id', id    or    'ready' | 'delayed' | 'claimed' | 'abandoned' | 'ended', offset, count
-- Reply: for each job {id, place, its score there, record, attempts, failures}
local args = require('include/args')
local keys = require('native/include/keys')
local results = require('native/include/results')

local MAX_BYTES = 8 * 1024 * 1024

local function chosen_ids(place)
  if place == 'id' then
    return { args.text() }
  end
  local first = args.number()
  local last, ids = first + args.number() - 1, {}
  if place == 'ready' then
    local newest_first = redis.call('LRANGE', keys.unclaimed, -last - 1, -first - 1)
    for i, id in ipairs(newest_first) do
      ids[#newest_first + 1 - i] = id
    end
  elseif place == 'ended' then
    for i, entry in ipairs(redis.call('LRANGE', keys.result_order, first, last)) do
      ids[i] = results.id(entry)
    end
  else
    ids = redis.call('ZRANGE', keys[place], first, last)
  end
  return ids
end

local function locate(id)
  local record = redis.call('HGET', keys.data, id)
  if not record then
    return 'ended', false, results.get(id)
  end
  for _, place in ipairs({ 'delayed', 'claimed', 'abandoned' }) do
    local score = redis.call('ZSCORE', keys[place], id)
    if score then
      return place, tonumber(score), record
    end
  end
  return 'ready', false, record
end

local found, bytes = {}, 0
for _, id in ipairs(chosen_ids(args.text())) do
  local place, score, record = locate(id)
  if record then
    local failures = redis.call('HGET', keys.failures, id) or ''
    found[#found + 1] = { id, place, score, record, redis.call('HGET', keys.attempts, id) or 0, failures }
    bytes = bytes + #record + #failures
    if bytes >= MAX_BYTES then
      break
    end
  end
end
return found
