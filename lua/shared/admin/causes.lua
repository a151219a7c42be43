-- Groups a page of abandoned jobs by the cause of their last failure, newest first.
--
-- ARGV: position, 1 to group by the pattern of the message too
-- Reply: {how many were read, for each group
--   {cause, count, the newest such job, its message, what the group has in common}}
local args = require('lib/args')
local failures = require('shared/lib/failures')
local keys = require('lib/keys')

local STEP = 200

local first = args.number()
local by_message = args.number() == 1
local ids = redis.call('ZREVRANGE', keys.abandoned, first, first + STEP - 1)
local groups = {}
local by_key = {}
for _, id in ipairs(ids) do
  local failure = failures.last(id) or { cause = 'unknown' }
  local key = failure.cause .. ' ' .. (by_message and failures.pattern(failure.message) or '')
  if not by_key[key] then
    by_key[key] = { failure.cause, 0, id, failure.message or '', key }
    groups[#groups + 1] = by_key[key]
  end
  by_key[key][2] = by_key[key][2] + 1
end
return { #ids, groups }
