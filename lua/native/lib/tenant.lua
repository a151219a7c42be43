-- The tenant that a script is for.
--
-- Settings: tenant
local args = require('lib/args')
local clock = require('lib/clock')
local keys = require('lib/keys')
local stored = require('lib/stored')

local name = args.settings.tenant
local tenant = { name = name, json = redis.call('HGET', keys.tenants, name) }

local SETTINGS = {
  cpu_period_ms = 'number', max_cpu_ms = stored.is_number, max_handlers = stored.is_number,
  max_queued = stored.is_number, max_state_bytes = stored.is_number, max_stored_bytes = stored.is_number,
  max_types = stored.is_number,
}

-- Without its settings a tenant would have no quotas, so nothing is done for it.
local damage
tenant.settings, damage = stored.record(tenant.json, SETTINGS, stored.is_anything)
if damage then
  refuse('DAMAGED the tenant ' .. name .. ' (' .. keys.tenants .. ')')
end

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

-- Format 2 is format 1 with files and connections. Earlier releases stop at it, and so run no job without those.
function tenant.require_format_2()
  if redis.call('GET', keys.format) ~= '2' then
    redis.call('SET', keys.format, '2')
  end
end

-- Asks for native/daemon/housekeep_tenant.lua at `time`, unless it is due earlier anyway.
function tenant.mark_due(time)
  redis.call('ZADD', keys.due_tenants, 'LT', time, name)
end

-- CPU time is counted in periods that begin at multiples of their length.
function tenant.cpu_period()
  return string.format('%.0f', clock.now - clock.now % (tenant.settings.cpu_period_ms or 3600000))
end

function tenant.may_run()
  local settings = tenant.settings
  if settings.max_cpu_ms then
    local period, used_us = unpack(redis.call('HMGET', keys.totals, 'cpu_period', 'cpu_us'))
    if period == tenant.cpu_period() and (stored.integer(used_us) or 0) / 1000 >= settings.max_cpu_ms then
      return false
    end
  end
  return tenant.exists() and not settings.suspended
end

-- If adding `amount` to one of its totals would pass that quota, returns the quota's name and value.
function tenant.passed_quota(total, amount)
  local quota = 'max_' .. total
  local limit = amount > 0 and tenant.settings[quota]
  if limit and (stored.integer(redis.call('HGET', keys.totals, total)) or 0) + amount > limit then
    return string.format('%s %.0f', quota, limit)
  end
end

return tenant
