-- The tenant that a script is for.
--
-- Settings: tenant
local args = require('include/args')
local clock = require('include/clock')
local keys = require('layout/keys')

local name = args.settings.tenant
local tenant = { name = name, json = redis.call('HGET', keys.tenants, name) }
tenant.settings = cjson.decode(tenant.json or '{}')

-- The owner of the handlers that serve every tenant.
tenant.ALL = '_all'

function tenant.exists()
  return name == 'default' or name == tenant.ALL or (tenant.json and not tenant.settings.deleting)
end

function tenant.unknown()
  return redis.error_reply('TENANT ' .. name)
end

-- To be called before anything is added. As a first write it is refused at `maxmemory`, and the whole
-- script with it.
function tenant.begin_adding()
  redis.call('SETNX', keys.format, '1')
end

-- CPU time is counted in periods that begin at multiples of their length.
function tenant.cpu_period()
  return string.format('%.0f', clock.now - clock.now % (tenant.settings.cpu_period_ms or 3600000))
end

function tenant.may_run()
  local settings = tenant.settings
  if settings.max_cpu_ms then
    local period, used_us = unpack(redis.call('HMGET', keys.totals, 'cpu_period', 'cpu_us'))
    if period == tenant.cpu_period() and used_us / 1000 >= settings.max_cpu_ms then
      return false
    end
  end
  return tenant.exists() and not settings.suspended
end

-- If adding `amount` to one of its totals would pass that quota, returns the quota's name and value.
function tenant.passed_quota(total, amount)
  local quota = 'max_' .. total
  local limit = amount > 0 and tenant.settings[quota]
  if limit and (tonumber(redis.call('HGET', keys.totals, total)) or 0) + amount > limit then
    return string.format('%s %.0f', quota, limit)
  end
end

return tenant
