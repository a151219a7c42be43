-- What native/jobs/enqueue.lua does for one small job with no options, in a queue that is in use.
-- lua/README.md has the rules for shortcuts.
local number, batches, id, payload, options = ARGV[2], ARGV[3], ARGV[5], ARGV[6], ARGV[7]
if #ARGV ~= 7 or batches ~= '0' or options ~= '' or #payload > 64 * 1024 then
  return nil
end

local call, may_call = redis.call, redis.acl_check_cmd
local keys = NAMED_KEYS
local receipt = KEYS[#KEYS]
local settings = cjson.decode(ARGV[1])

-- In digits, because Redis 7.2 can write a round number with an exponent.
local function sum(stored, amount)
  assert(not stored or #stored <= 14)
  return string.format('%.0f', (stored or '0'):match('^%d+$') + amount)
end

local function check_tenant(queued, bytes)
  local tenant = cjson.decode(call('HGET', keys.tenants, settings.tenant) or settings.tenant == 'default' and '{}')
  for name, value in pairs(tenant) do
    assert(not name:find('^max_') or type(value) == 'number')
  end
  assert(not tenant.deleting)
  assert(queued <= (tenant.max_queued or queued) and bytes <= (tenant.max_stored_bytes or bytes))
end

local function read()
  assert(call('GET', keys.format):find('^[12]$'))
  assert(not may_call or may_call('HSET', keys.data, '', '') and may_call('LPUSH', keys.unclaimed, '')
    and may_call('SET', receipt, '') and may_call('SADD', keys.ready, ''))
  local last = call('GET', receipt)
  assert(not last or cjson.decode(last).call < tonumber(number))
  local info = call('HMGET', keys.queue_info, 'types', 'queued', 'stored_bytes', 'largest')
  assert(info[1] == '1' and call('SISMEMBER', keys.queues, settings.queue) == 1)
  call('LLEN', keys.unclaimed)

  local time = call('TIME')
  local record = time[1] .. ('00000' .. time[2]):sub(-6, -4) .. payload
  local totals = call('HMGET', keys.totals, 'queued', 'stored_bytes')
  local queued, bytes = sum(totals[1], 1), sum(totals[2], #record)
  check_tenant(tonumber(queued), tonumber(bytes))
  local largest = math.max(call('HLEN', keys.data) > 0 and sum(info[4], 0) or 0, #payload)
  local handlers = call('HMGET', keys.handlers, settings.queue, '_all' .. settings.queue:match(':.*'))
  return {
    record = record,
    totals = { 'queued', queued, 'stored_bytes', bytes },
    info = { 'queued', sum(info[2], 1), 'stored_bytes', sum(info[3], #record), 'largest', largest },
    is_marked_ready = call('SISMEMBER', keys.ready, settings.queue) == 1,
    has_handler = (handlers[1] or handlers[2]) and 1 or 0,
  }
end

local function write(job)
  call('HSET', keys.data, id, job.record)
  call('LPUSH', keys.unclaimed, id)
  call('HSET', keys.queue_info, unpack(job.info))
  call('HSET', keys.totals, unpack(job.totals))
  call('SET', receipt, '{"call":' .. number .. ',"reply":[' .. job.has_handler .. ',{}]}', 'PX', '120000')
  if not job.is_marked_ready then
    call('SADD', keys.ready, settings.queue)
    redis.pcall('PUBLISH', settings.channel, settings.queue)
  end
  return { job.has_handler, {} }
end

return read, write
