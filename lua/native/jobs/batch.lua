-- Creates, seals or deletes a batch.
--
-- ARGV: id, then 'create', its follow-ups (JSON)    or    'seal'    or    'delete', which only a finished one is
-- Reply: the batch (JSON), or nil if there is none
-- Errors: TENANT, QUOTA
require('lib/guard')
local args = require('lib/args')
local batches = require('native/lib/batches')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local tenant = require('native/lib/tenant')

local id = args.text()
local action = args.text()
local follow_ups = args.optional()
local batch = batches.load(id)
if not tenant.exists() then
  return tenant.unknown()
elseif action == 'seal' and batch then
  maxmemory.ignore(keys.batches)
  batches.seal(id)
elseif action == 'delete' and batch and batch.finished_ms then
  batches.delete(id)
elseif action == 'create' and not batch then
  if not batches.has_room(1) then
    return redis.error_reply('QUOTA batches ' .. batches.MAX)
  end
  tenant.begin_adding()
  batches.create(id, cjson.decode(follow_ups))
end
return redis.call('HGET', keys.batches, id)
