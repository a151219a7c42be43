-- The partition's own records.
local keys = require('layout/keys')

local partition = {}

function partition.has_tenant(tenant)
  return tenant == 'default' or redis.call('HEXISTS', keys.tenants, tenant) == 1
end

-- To be called before anything is added. As a first write it is refused at `maxmemory`, and the whole
-- script with it.
function partition.begin_adding()
  redis.call('SETNX', keys.format, '1')
end

return partition
