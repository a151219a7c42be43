-- The claims of one period, as a list of at most about 100 buckets. A bucket counts from its latest claim, so the
-- rate is never passed, and is missed by 1% at most.
--
-- A `limit` has attempts and period_ms.
local clock = require('lib/clock')

local rate = {}

local BUCKETS = 100

function rate.decode(text, limit)
  local buckets = {}
  for time, count in (text or ''):gmatch('(%d+):(%d+)') do
    if time + limit.period_ms > clock.now then
      buckets[#buckets + 1] = { time = tonumber(time), count = tonumber(count) }
    end
  end
  return buckets
end

function rate.encode(buckets)
  local texts = {}
  for i, bucket in ipairs(buckets) do
    texts[i] = string.format('%.0f:%.0f', bucket.time, bucket.count)
  end
  return table.concat(texts, ' ')
end

-- How many more may be claimed now and, if that is none, the ms until it changes.
function rate.room(buckets, limit)
  local room = limit.attempts
  for _, bucket in ipairs(buckets) do
    room = room - bucket.count
  end
  return room, room <= 0 and buckets[1].time + limit.period_ms - clock.now
end

function rate.add(buckets, limit, count)
  local last = buckets[#buckets]
  local width = limit.period_ms / BUCKETS
  if last and math.floor(last.time / width) >= math.floor(clock.now / width) then
    last.time = math.max(last.time, clock.now)
    last.count = last.count + count
  else
    buckets[#buckets + 1] = { time = clock.now, count = count }
  end
end

-- Takes back one claim of that time. Returns whether it was still counted.
function rate.refund(buckets, limit, claimed_ms)
  for i, bucket in ipairs(buckets) do
    if bucket.time >= claimed_ms and bucket.time - claimed_ms <= limit.period_ms / BUCKETS then
      bucket.count = bucket.count - 1
      if bucket.count <= 0 then
        table.remove(buckets, i)
      end
      return true
    end
  end
end

return rate
