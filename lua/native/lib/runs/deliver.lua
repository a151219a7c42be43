-- One step of acting on this queue's messages.
local clock = require('lib/clock')
local deadlines = require('native/lib/deadlines')
local journal = require('native/lib/runs/journal')
local index = require('native/lib/index')
local keys = require('lib/keys')
local lookup = require('native/lib/lookup')
local messages = require('native/lib/runs/messages')
local meta = require('shared/lib/meta')
local policy = require('shared/lib/policy')
local waits = require('native/lib/runs/waits')
local withdraw = require('native/lib/withdraw')

-- Half a step of housekeeping, since each job's entry is read and written.
local STEP = 250

local room = STEP

-- An abandoned run gets it too, because it may be retried.
local function tell_parent(id, fields)
  if redis.call('HEXISTS', keys.data, id) == 0 then
    return
  end
  local entry = meta.load(id)
  local head = fields:match('^"job":"[^"]*","state":"done"')
  if head and (entry.journal_bytes or 0) + #fields > journal.MAX_BYTES then
    fields = head .. ',"result_omitted":true'
  end
  local has_result = head and fields:sub(#head + 1, #head + 16) ~= ',"result_omitted'
  waits.receive(id, entry, ('{"child":{"at":%.0f,'):format(clock.now) .. fields .. '}}\n', not has_result)
  meta.store(id, entry)
end

-- Taking a job out of a list by its id would cost as much as reading the list, so a ready one expires instead.
local function cancel(id)
  local place = lookup.place_of(id)
  if place == 'ready' then
    local entry = meta.load(id)
    entry.deadline_ms, entry.is_cancelled = clock.now, true
    meta.store(id, entry)
    deadlines.note(clock.now)
  elseif place and place ~= 'abandoned' then
    policy.load_or_default()
    withdraw.finish(withdraw.take({ id }, place), 'cancelled')
  end
end

local function cancel_some(stem, first, count)
  local last = math.min(count, first + room)
  for number = first, last - 1 do
    cancel(('%s-%04d'):format(stem, number))
  end
  if last < count then
    messages.cancel_children(index.queue, stem, last, count)
  end
  room = room - (last - first)
end

return function()
  messages.drain(STEP, function(name, payload)
    local parent, fields = payload:match('^ended (%S+) (.*)$')
    local first, count = payload:match('^cancel (%d%d?%d?%d?%d?) (%d%d?%d?%d?%d?)$')
    if parent then
      tell_parent(parent, fields)
      room = room - 1
    elseif first then
      cancel_some(name, tonumber(first), tonumber(count))
    end
    return room <= 0
  end)
end
