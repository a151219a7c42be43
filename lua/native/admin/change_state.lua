-- Sets or deletes keys of the tenant's state.
--
-- ARGV: the changes (see native/lib/state.lua), with no 'add'
-- Errors: TENANT, QUOTA
require('lib/guard')
local state = require('native/lib/state')
local tenant = require('native/lib/tenant')

local changes = state.read_changes()
state.resolve(changes)
local quota = tenant.passed_quota('state_bytes', changes.growth)
if quota or not tenant.exists() then
  return quota and redis.error_reply('QUOTA ' .. quota) or tenant.unknown()
end
if changes.growth > 0 then
  tenant.begin_adding()
end
state.store(changes)
