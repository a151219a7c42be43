-- ARGV: the SHA-1 of an idempotency key
-- Reply: the id of the job that was enqueued with it, or nil
local args = require('include/args')
local memos = require('include/memos')

return memos.get('idempotency:' .. args.text())
