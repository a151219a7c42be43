-- What shared/jobs/exchange.lua does when it settles nothing, and claims all of a few small jobs that have no options
-- and have never run. lua/README.md has the rules for shortcuts.
local token, count, lease_ms, revision = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local concurrency, rate, key_rate = ARGV[10], ARGV[11], ARGV[13]
-- The end of a shorter lease would need a hint.
if #ARGV ~= 14 or concurrency .. rate .. key_rate ~= '' or tonumber(lease_ms) < 2000 then
  return nil
end

local call, may_call = redis.call, redis.acl_check_cmd
local keys = NAMED_KEYS
local settings = cjson.decode(ARGV[1])

-- As in native/lib/deployment.lua, for a queue whose jobs may run.
local function current_revision()
  local tenant = call('HGET', keys.tenants, settings.tenant) or ''
  local paused = call('SMISMEMBER', keys.paused, '', settings.queue)
  assert(paused[1] + paused[2] == 0 and not tenant:find('"max_cpu_ms"', 1, true))
  local handlers = call('HGET', keys.handlers, settings.queue) .. (call('HGET', keys.versions, 'canary') or '')
  local variables = (call('HGET', keys.variables, '') or '') .. (call('HGET', keys.totals, 'connections_mark') or '')
  return redis.sha1hex(handlers .. tenant .. variables .. 'true')
end

local function read()
  local ready = call('LLEN', keys.unclaimed)
  assert(ready > 0 and ready <= math.min(count, 16) and tonumber(call('HGET', keys.queue_info, 'largest')) <= 2048)
  assert(call('EXISTS', keys.high, keys.low, keys.meta, keys.sha1_by_id) == 0)
  assert(call('GET', keys.format):find('^[12]$'))
  assert(not may_call or may_call('RPOP', keys.unclaimed) and may_call('ZADD', keys.due, '', '')
    and may_call('HSET', keys.leases, '', '') and may_call('SREM', keys.ready, ''))
  assert(call('HEXISTS', keys.leases, token) == 0 and revision == current_revision())
  call('ZCARD', keys.claimed)
  call('ZCARD', keys.lease_ends)
  call('ZCARD', keys.due)
  call('SCARD', keys.ready)

  local data = {}
  for i, id in ipairs(call('LRANGE', keys.unclaimed, '0', '-1')) do
    assert(call('HEXISTS', keys.attempts, id) == 0)
    data[ready + 1 - i] = assert(call('HGET', keys.data, id))
  end
  local time = call('TIME')
  return { data = data, now = time[1] .. ('00000' .. time[2]):sub(-6, -4) }
end

local function write(jobs)
  local ids = call('RPOP', keys.unclaimed, count)
  local lines = table.concat(ids, '\n')
  for _, id in ipairs(ids) do
    call('ZADD', keys.claimed, jobs.now, id)
    call('HSET', keys.attempts, id, '1')
  end
  local lease_end = tostring(jobs.now + lease_ms)
  call('SREM', keys.ready, settings.queue)
  call('HSET', keys.leases, token, lines)
  call('ZADD', keys.lease_ends, lease_end, token)
  call('ZADD', keys.due, 'LT', lease_end, settings.queue)
  return { tonumber(jobs.now), false, { lines, jobs.data, {}, {}, {} }, 0, 0, false }
end

return read, write
