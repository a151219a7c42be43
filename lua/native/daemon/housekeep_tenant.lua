-- One bounded step of what time makes due in a tenant: state that has expired, and batches that finished long ago.
require('lib/guard')
local batches = require('native/lib/batches')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local state = require('native/lib/state')
local tenant = require('native/lib/tenant')

maxmemory.ignore(keys.totals)
local next_due = tenant.exists() and math.min(state.prune(), batches.prune()) or math.huge
redis.call('ZREM', keys.due_tenants, tenant.name)
if next_due < math.huge then
  tenant.mark_due(next_due)
end
