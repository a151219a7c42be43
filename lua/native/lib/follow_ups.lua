-- Follow-ups on their way to their queue.
local collections = require('lib/collections')
local outbox = require('native/lib/outbox')('')

local follow_ups = { count = outbox.count }

-- `follow_up` has queue and data (JSON). `fields` are the payload's others, as JSON without braces.
-- Its id is made from `origin`, which is unique, so it cannot be posted under two.
function follow_ups.post(follow_up, origin, fields, trace)
  -- It travels in the payload, which must stay JSON for a daemon of an earlier release.
  fields = trace and '"traceparent":' .. cjson.encode(trace) .. ',' .. fields or fields
  outbox.post(follow_up.queue, origin .. 'f', '{' .. fields .. ',"data":' .. (follow_up.data or 'null') .. '}')
end

-- Gives `deliver` the id, the payload and the trace of one step's worth of this queue's.
function follow_ups.drain(deliver)
  outbox.drain(collections.STEP, function(id, payload)
    local trace, rest = payload:match('^{"traceparent":"([%x-]+)",()')
    return deliver(id, trace and '{' .. payload:sub(rest) or payload, trace)
  end)
end

return follow_ups
