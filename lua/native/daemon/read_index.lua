-- Reads a page of a partition's index.
--
-- ARGV: cursor, whether the user is limited to one tenant (empty: no), and so leaves schedules and files to others
-- Reply: {next cursor, queues with ready jobs and a handler, queues whose housekeeping is due,
--         schedules that are due, ms until anything else is (nil if none will be), now,
--         members of z-files that are due, tenants whose housekeeping is due}
local args = require('lib/args')
local clock = require('lib/clock')
local handler_of = require('native/lib/handler_of')
local keys = require('lib/keys')

local STEP = 500

local cursor = args.text()
local is_limited = args.optional()
local chores = is_limited and {} or { keys.ticks, keys.unused_files }
if redis.call('EXISTS', keys.ready, keys.due, keys.due_tenants, unpack(chores)) == 0 then
  return { '0', {}, {}, {}, false, clock.now, {}, {} }
end

-- Each of the two ways to read a page returns the next cursor, and the queues with ready jobs and a handler.
local function read_ready_queues()
  local next_cursor, queues = unpack(redis.call('SSCAN', keys.ready, cursor, 'COUNT', STEP))
  local ready = {}
  for _, queue in ipairs(queues) do
    if handler_of(queue) then
      ready[#ready + 1] = queue
    end
  end
  return next_cursor, ready
end

-- Its cursors begin with a letter.
local function read_handlers()
  local next_cursor, fields = unpack(redis.call('HSCAN', keys.handlers, cursor:match('%d+'), 'COUNT', STEP / 5))
  local ready = {}
  local tenants = nil
  local function add_if_ready(queue)
    ready[#ready + 1] = redis.call('SISMEMBER', keys.ready, queue) == 1 and queue or nil
  end
  for i = 1, #fields, 2 do
    local shared_type = fields[i]:match('^_all(:.*)')
    if shared_type then
      tenants = tenants or redis.call('HKEYS', keys.tenants)
      for _, tenant in ipairs(tenants) do
        add_if_ready(tenant .. shared_type)
      end
    end
    add_if_ready(shared_type and 'default' .. shared_type or fields[i])
  end
  return next_cursor == '0' and '0' or 'h' .. next_cursor, ready
end

-- Any number of ready queues can be without a handler, so the smaller of the two collections is read.
local count = cursor == '0' and redis.call('SCARD', keys.ready) or 0
local has_fewer_handlers = cursor:find('^h') or (count > STEP / 5 and count > redis.call('HLEN', keys.handlers))
local next_cursor, ready = (has_fewer_handlers and read_handlers or read_ready_queues)()

local function due_in(key)
  if not key then
    return {}, math.huge
  end
  local due = redis.call('ZRANGEBYSCORE', key, '-inf', clock.now, 'LIMIT', 0, STEP)
  return due, tonumber(redis.call('ZRANGE', key, #due, #due, 'WITHSCORES')[2]) or math.huge
end
local due, next_due = due_in(keys.due)
local ticks, next_tick = due_in(chores[1])
local unused_files, next_unused_file = due_in(chores[2])
local tenants, next_tenant = due_in(keys.due_tenants)
next_due = math.min(next_due, next_tick, next_unused_file, next_tenant)
local wait_ms = next_due < math.huge and math.max(next_due - clock.now, 0)
return { next_cursor, ready, due, ticks, wait_ms, clock.now, unused_files, tenants }
