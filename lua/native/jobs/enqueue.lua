-- Adds jobs, all or none.
--
-- Own KEYS: receipt, then the key of each root that is to store its time
-- ARGV: call, count, the batches that the jobs join, count, the jobs (see native/lib/add.lua)
-- Reply: {1 if the type has a handler, {position of a dropped job, id of the job that stands for it, ...}}
-- Errors: TENANT, QUOTA, BATCH, SEALED, FILE
local add = require('native/lib/add')
local args = require('lib/args')
local index = require('native/lib/index')
local keys = require('lib/keys')
local receipt = require('lib/receipt')
local tenant = require('native/lib/tenant')

local call = args.number()
local batch_ids = args.list(args.text)
local jobs = add.read(args.number())

local function refusal()
  for _, id in ipairs(batch_ids) do
    local batch = require('native/lib/batches').load(id)
    if not batch or batch.sealed then
      return (batch and 'SEALED ' or 'BATCH ') .. id
    end
  end
  local missing_file = add.find_missing_file(jobs)
  if missing_file then
    return 'FILE ' .. missing_file
  end
  local quota = add.passed_quota(jobs.count, jobs.bytes, add.new_types())
  return quota and 'QUOTA ' .. quota
end

return receipt.once(keys.own(1), call, function()
  local refused = refusal()
  -- A producer that has lost the reply must learn that its jobs are stored, even if they have filled the quota.
  if refused and not add.are_repeats(jobs) then
    return redis.error_reply(refused)
  elseif not tenant.exists() then
    return tenant.unknown()
  end
  local has_handler = index.handler() and 1 or 0
  tenant.begin_adding()
  return { has_handler, add.store(jobs) }
end)
