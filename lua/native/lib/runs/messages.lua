-- What runs and their children tell each other across queues. deliver.lua acts on it.
local outbox = require('native/lib/outbox')('>')

local messages = { count = outbox.count, drain = outbox.drain }

-- `parent` has the queue and the id of the run. `fields` say how the child has ended, as JSON without braces.
function messages.tell_parent(parent, child_id, fields)
  outbox.post(parent.queue, child_id, 'ended ' .. parent.run .. ' ' .. fields)
end

-- The children's ids are the stem, a dash, and a number of four digits below `count`.
function messages.cancel_children(queue, stem, first, count)
  outbox.post(queue, stem, 'cancel ' .. first .. ' ' .. count)
end

return messages
