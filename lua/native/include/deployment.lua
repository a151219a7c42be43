-- All that a daemon must know to run this queue's jobs.
local index = require('layout/index')
local keys = require('layout/keys')
local tenant = require('layout/tenant')

local deployment = {}

-- It changes with the handler, its config and secrets, the tenant's settings, and whether the tenant may run.
function deployment.revision()
  local variables = redis.call('HGET', keys.variables, '') or ''
  return redis.sha1hex((index.handler() or '') .. (tenant.json or '') .. variables .. tostring(tenant.may_run()))
end

return deployment
