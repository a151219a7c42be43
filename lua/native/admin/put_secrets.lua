-- Sets or removes secrets of the tenant, all or none. They count towards its stored bytes.
--
-- Own KEYS: the tenant's secrets
-- ARGV, for each secret, once: name, its record (empty: none)
-- Errors: TENANT, QUOTA
local args = require('lib/args')
local guard = require('lib/guard')
local keys = require('lib/keys')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')

local secrets = keys.own(1)
local given = args.rest(function() return { name = args.text(), record = args.optional() } end)
guard.expect('hash', secrets)

local growth = 0
for _, secret in ipairs(given) do
  local old_size = redis.call('HSTRLEN', secrets, secret.name)
  growth = growth + (secret.record and #secret.name + #secret.record or 0)
    - (old_size > 0 and #secret.name + old_size or 0)
end
local quota = tenant.passed_quota('stored_bytes', growth)
if quota or not tenant.exists() then
  return quota and redis.error_reply('QUOTA ' .. quota) or tenant.unknown()
end

if growth > 0 then
  tenant.begin_adding()
end
for _, secret in ipairs(given) do
  if secret.record then
    redis.call('HSET', secrets, secret.name, secret.record)
  else
    redis.call('HDEL', secrets, secret.name)
  end
end
totals.add_to_tenant(growth)
