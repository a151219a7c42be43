-- A retried run sends its abandoned child again under the same id, so that the child's finished steps stay finished.
local index = require('native/lib/index')
local lookup = require('native/lib/lookup')
local messages = require('native/lib/runs/messages')
local results = require('shared/lib/results')
local revive = require('shared/lib/revive')

-- Returns whether the job exists. If it has been purged, it is added as a new one.
return function(id, parent)
  local place = lookup.place_of(id)
  if place == 'abandoned' then
    revive.all({ id })
  elseif not place and results.get(id) then
    -- It was retried by itself, and has just ended. A success has told the run already, which then ignores this.
    messages.tell_parent(parent, id .. '+', ('"job":"%s","state":"cancelled"'):format(index.job_id(id)))
    return true
  end
  return place ~= nil
end
