-- Enqueues a job for each that is abandoned, if the handler has `on_abandoned`.
local clock = require('lib/clock')
local failures = require('shared/lib/failures')
local follow_ups = require('native/lib/follow_ups')
local index = require('native/lib/index')
local meta = require('shared/lib/meta')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

-- Such a job's id ends in this, and then in the letter of every follow-up.
local SUFFIX = '-told'

return function(ids)
  local job_type = (index.handler() or ''):match('"on_abandoned":"([^"]+)"')
  for _, id in ipairs(job_type and not totals.is_past_margin() and ids or {}) do
    -- One that was told of a job tells nobody of itself, or two types could go on for ever.
    if not id:find(SUFFIX, 1, true) then
      local failure = failures.last(id) or {}
      local fields = cjson.encode({
        event = 'abandoned', tenant = tenant.name, job = index.job_id(id),
        failure = { cause = failure.cause, message = failure.message },
      })
      local told = { queue = tenant.name .. ':' .. job_type }
      follow_ups.post(told, id .. '-' .. clock.stamp .. SUFFIX, fields:sub(2, -2), meta.load(id).trace)
    end
  end
end
