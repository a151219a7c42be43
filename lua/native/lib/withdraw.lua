-- Ends jobs that no attempt has ended: those that are cancelled, purged or past their deadline.
--
-- A claimed job is only marked. It keeps its order key and its slot until its holder has stopped it and
-- settles it, or its lease runs out; whatever the settlement says, it is then cancelled.
local base_queue = require('shared/lib/base_queue')
local clock = require('lib/clock')
local jobs = require('native/lib/jobs')
local keys = require('lib/keys')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local ready_lists = require('native/lib/ready_lists')
local results = require('shared/lib/results')
local stored = require('lib/stored')

local withdraw = {}

-- The marked ids, as a set, if there are any. There are no more than the daemons can hold.
function withdraw.marked()
  local marked
  for _, id in ipairs(redis.call('SMEMBERS', keys.cancelled)) do
    marked = marked or {}
    marked[id] = true
  end
  return marked
end

-- For ids that are out of their places. Without a state, nothing is kept of them.
function withdraw.finish(ids, state)
  if #ids == 0 then
    return
  end
  local entries = meta.entries(ids)
  local function state_of(i)
    return not (entries[i] or {}).is_cancelled and state or 'cancelled'
  end
  if state then
    local records = {}
    local attempts = redis.call('HMGET', keys.attempts, unpack(ids))
    for i, id in ipairs(ids) do
      local enqueued_ms = stored.integer((redis.call('HGET', keys.data, id) or ''):sub(1, #clock.stamp))
      local used = stored.count(attempts[i]) or 0
      local info = (entries[i] or {}).info
      records[i] = cjson.encode({ state = state_of(i), attempts = used, enqueued_ms = enqueued_ms, info = info })
    end
    results.keep(ids, records)
  end
  base_queue.free_sha1s(ids)
  redis.call('SREM', keys.cancelled, unpack(ids))
  jobs.finish(ids, state and policy.keep_results > 0, state_of)
  ready_lists.unmark_if_empty()
end

-- Takes jobs out of any place but a list, where that has to be done by position. Returns those to finish.
function withdraw.take(ids, place)
  if #ids == 0 then
    return ids
  elseif place == 'claimed' then
    redis.call('SADD', keys.cancelled, unpack(ids))
    return {}
  elseif place == 'waiting' then
    redis.call('ZREM', keys.awaiting, unpack(ids))
    for i, entry in pairs(meta.entries(ids)) do
      if entry.turn then
        redis.call('ZREM', keys.waiting, require('native/lib/order').member(ids[i], entry))
      end
    end
  else
    redis.call('ZREM', keys[place], unpack(ids))
  end
  return ids
end

-- Leaves no keys behind, also while no daemon runs. Call it after `totals.commit`.
function withdraw.retire_if_empty()
  if redis.call('EXISTS', keys.data) == 0 then
    policy.load()
    require('native/lib/due').update()
  end
end

return withdraw
