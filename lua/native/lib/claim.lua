-- Takes up to `count` ready jobs, by priority. Those that are past their deadline expire instead, and those whose
-- entries are damaged are abandoned. One whose order key is at its rate is delayed until that allows it.
--
-- Returns their ids, data and attempts, and the de-duplication SHA-1s that the claim has freed. For large jobs,
-- the size of their data stands in for it.
local base_queue = require('shared/lib/base_queue')
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('native/lib/index')
local keys = require('lib/keys')
local limits = require('shared/lib/limits')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local ready_lists = require('native/lib/ready_lists')

-- Lua hashes and copies all data that passes through it. So the caller is left to fetch jobs that are not small on
-- average, once they are large enough together to be worth a round trip.
local SMALL_BYTES = 2 * 1024
local LARGE_BYTES = 48 * 1024

local function pop(count)
  local largest = tonumber(redis.call('HGET', keys.queue_info, 'largest')) or collections.STEP_BYTES
  local popped = base_queue.none_popped()
  local room = collections.STEP_BYTES
  for _, list in ipairs(ready_lists.all()) do
    local fit = count - #popped.ids
    local sizes = nil
    if largest > SMALL_BYTES then
      local room_before = room
      sizes, room = base_queue.sizes_within(list, fit, room)
      fit = #sizes
      sizes = room_before - room > math.max(fit * SMALL_BYTES, LARGE_BYTES) and sizes or nil
    end
    base_queue.pop(list, fit, popped, sizes)
    if #popped.ids == count or room <= 0 then
      break
    end
  end
  return popped
end

-- The job keeps its payload, and a retry runs it with the options that are left.
local function set_aside(id, damage)
  local message = 'the options of this job are damaged in Redis (h-meta), and a retry runs it without them; ' .. damage
  require('shared/lib/failures').add(id, cjson.encode({ cause = 'unreadable', message = message }))
  redis.call('HSETNX', keys.attempts, id, 0)
  require('native/lib/jobs').move({ id }, 'abandoned')
  local entry = meta.load(id)
  entry.damage = nil
  require('native/lib/runs/journal').recount(id, entry)
  meta.store(id, entry)
end

-- Returns whether the rate of the job's order key holds it back. `sha1s` are those that the claim has freed.
local function delay_for_key_rate(id, entry, sha1s)
  local wait_ms = entry.order and limits.key_rate and require('native/lib/key_rates').claim(entry.order)
  if wait_ms then
    ready_lists.add_at(id, clock.now + wait_ms, entry)
    meta.store(id, entry)
    for i = 1, #sha1s, 2 do
      if sha1s[i] == id and not entry.saves then
        base_queue.register_unless_duplicate(id, sha1s[i + 1])
      end
    end
  end
  return wait_ms
end

local function runnable(ids, data, sha1s)
  local entries = meta.entries(ids)
  if not next(entries) then
    ids.have_no_entries = true
    return ids, data
  end
  local live = {}
  local live_data = {}
  local expired = {}
  for i, id in ipairs(ids) do
    local entry = entries[i] or {}
    if entry.damage then
      set_aside(id, entry.damage)
    elseif (entry.deadline_ms or math.huge) <= clock.now then
      expired[#expired + 1] = id
    elseif not delay_for_key_rate(id, entry, sha1s) then
      table.insert(live, id)
      table.insert(live_data, data[i])
    end
  end
  if limits.key_rate then
    require('native/lib/key_rates').store()
  end
  require('native/lib/withdraw').finish(expired, 'expired')
  return live, live_data
end

-- Every claimed or abandoned job has an entry, so only further ones could be of ready jobs.
local function no_ready_job_has_run()
  local accounted_for = redis.call('ZCARD', keys.claimed) + redis.call('ZCARD', keys.abandoned)
  return redis.call('HLEN', keys.attempts) == accounted_for
end

return function(count)
  local popped = pop(count)
  if #popped.ids > 0 and redis.call('HEXISTS', keys.handlers, index.queue) == 0 then
    policy.store()
  end
  if #popped.without_data > 0 then
    require('native/lib/withdraw').finish(popped.without_data)
  end
  local ids, data = runnable(popped.ids, popped.data, popped.sha1s)
  ready_lists.unmark_if_empty()
  return ids, data, base_queue.mark_claimed(ids, clock.stamp, #ids > 2 and no_ready_job_has_run()), popped.sha1s
end
