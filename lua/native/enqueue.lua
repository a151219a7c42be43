-- Adds jobs, all or none.
--
-- Own KEYS: receipt, then the key of each root that is to store its time
-- ARGV: call, count, the jobs (see include/add.lua)
-- Reply: {position of a dropped job, id of the job that stands for it, ...}
-- Errors: TENANT, QUOTA
local add = require('layout/add')
local args = require('include/args')
local keys = require('layout/keys')
local receipt = require('include/receipt')
local tenant = require('layout/tenant')

return receipt.once(keys.own(1), args.number(), function()
  local batch = add.read(args.number())
  local quota = tenant.passed_quota('queued', batch.count) or tenant.passed_quota('stored_bytes', batch.bytes)
  if quota or not tenant.exists() then
    return quota and redis.error_reply('QUOTA ' .. quota) or tenant.unknown()
  end
  tenant.begin_adding()
  return add.store(batch)
end)
