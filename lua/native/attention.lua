-- Reads a page of a partition's index.
--
-- ARGV: cursor
-- Reply: {next cursor, queues with ready jobs and a handler, queues whose housekeeping is due,
--         ms until the next queue is due (nil if none will be)}
local args = require('include/args')
local clock = require('include/clock')
local handler_of = require('layout/handler_of')
local keys = require('layout/keys')

local STEP = 500

if redis.call('EXISTS', keys.ready, keys.due) == 0 then
  return { '0', {}, {}, false }
end

local cursor, queues = unpack(redis.call('SSCAN', keys.ready, args.text(), 'COUNT', STEP))
local ready = {}
for _, queue in ipairs(queues) do
  if handler_of(queue) then
    ready[#ready + 1] = queue
  end
end

local due = redis.call('ZRANGEBYSCORE', keys.due, '-inf', clock.now, 'LIMIT', 0, STEP)
local next_due = redis.call('ZRANGE', keys.due, #due, #due, 'WITHSCORES')[2]
return { cursor, ready, due, next_due ~= nil and math.max(next_due - clock.now, 0) }
