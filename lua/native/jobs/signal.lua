-- Adds a signal to a job's journal.
--
-- Own KEYS: receipt
-- ARGV: call, id, its name and payload (JSON without braces), the SHA-1 of its idempotency key (empty: none),
--       how long that holds in ms
-- Reply: 'sent', 'duplicate', 'ended' (or never was), 'no-steps' or 'full'
-- Errors: QUOTA
local args = require('lib/args')
local clock = require('lib/clock')
local deployment = require('native/lib/deployment')
local expiring_fields = require('shared/lib/expiring_fields')
local index = require('native/lib/index')
local journal = require('native/lib/runs/journal')
local keys = require('lib/keys')
local lookup = require('native/lib/lookup')
local meta = require('shared/lib/meta')
local receipt = require('lib/receipt')
local tenant = require('native/lib/tenant')
local totals = require('native/lib/totals')
local waits = require('native/lib/runs/waits')

local call = args.number()
local id = args.text()
local line = '{"signal":{"at":' .. string.format('%.0f', clock.now) .. ',' .. args.text() .. '}}\n'
local key = args.optional()
local keep_ms = args.number()

-- A job that has no handler yet may get one with steps.
local function may_have_steps(entry)
  local handler = index.handler()
  local handlers = handler and handler .. (deployment.canary() or '')
  return entry.version or not handlers or handlers:find('"allow_steps":true', 1, true)
end

return receipt.once(keys.own(1), call, function()
  local field = key and 'signal:' .. id .. ':' .. key
  local entry = meta.load(id)
  local quota = tenant.passed_quota('stored_bytes', #line)
  if field and expiring_fields.get(field) then
    return 'duplicate'
  elseif not lookup.is_pending(id) then
    return 'ended'
  elseif not may_have_steps(entry) then
    return 'no-steps'
  elseif (entry.journal_bytes or 0) + #line > journal.MAX_BYTES then
    return 'full'
  elseif quota then
    return redis.error_reply('QUOTA ' .. quota)
  end
  tenant.require_format_2()
  waits.receive(id, entry, line, true)
  meta.store(id, entry)
  if field then
    expiring_fields.set(field, '', keep_ms)
  end
  totals.commit()
  return 'sent'
end)
