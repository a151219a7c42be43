-- Adds an entry to a tenant's audit log, and drops the oldest past the limit.
--
-- Own KEYS: the log
-- ARGV: the entry (JSON, with a random part)
local args = require('lib/args')
local clock = require('lib/clock')
local guard = require('lib/guard')
local keys = require('lib/keys')
local maxmemory = require('lib/maxmemory')
local tenant = require('native/lib/tenant')

local KEEP = 1000
-- How far back a call that was sent before is looked for.
local RECENT = 20

local log = keys.own(1)
local entry = args.text()
guard.expect('list', log)
for _, recent in ipairs(redis.call('LRANGE', log, 0, RECENT - 1)) do
  if recent:sub(#clock.stamp + 1) == entry then
    return
  end
end
if tenant.exists() then
  maxmemory.ignore(keys.totals)
  redis.call('LPUSH', log, clock.stamp .. entry)
  redis.call('LTRIM', log, 0, KEEP - 1)
end
