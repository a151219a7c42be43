-- Reads a page of the tenant's state, in order of key. It ends early with the value that takes it past the byte limit.
--
-- ARGV: prefix, 'first' or 'after', the key to go on after, count
-- Reply: {z-values agrees with h-values (0 or 1), the last key that was read if there may be more (or nil),
--         for each key {key, value, when it expires (or nil)}}
local args = require('lib/args')
local collections = require('lib/collections')
local keys = require('lib/keys')
local state = require('native/lib/state')

local prefix = args.text()
local is_first = args.text() == 'first'
local after = args.text()
local count = args.number()

-- No UTF-8 has the byte 255.
local from = is_first and '[' .. prefix or '(' .. after
local page = redis.call('ZRANGEBYLEX', keys.state_keys, from, '(' .. prefix .. '\255', 'LIMIT', 0, count + 1)
local is_indexed = redis.call('ZCARD', keys.state_keys) == redis.call('HLEN', keys.handler_state)
local found = {}
local read = 0
local bytes = 0
while read < math.min(#page, count) and bytes < collections.STEP_BYTES do
  read = read + 1
  local value = state.get(page[read])
  local expires_at = state.expires_at(page[read])
  if value then
    found[#found + 1] = { page[read], value, expires_at }
    bytes = bytes + #value
  elseif not expires_at then
    is_indexed = false
  end
end
return { is_indexed and 1 or 0, read < #page and page[read], found }
