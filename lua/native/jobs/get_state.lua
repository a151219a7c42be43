-- ARGV: a key of the tenant's state
-- Reply: {its value (or nil), when it expires (or nil)}
local args = require('lib/args')
local state = require('native/lib/state')

local key = args.text()
return { state.get(key), state.expires_at(key) }
