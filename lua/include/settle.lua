-- Stores what became of claimed jobs.
--
-- ARGV, to its end, for each lease: token, count, and for each job: id, perhaps 'recorded' and a recording
-- or 'followed' and its result as a field of JSON, then one of
--   'done' or 'superseded', result record     'release', delay_ms, failure     'abandon', failure
--   'snooze', delay_ms                        'give-back'
--   'commit', result record, effects, and for a refusal: delay_ms (empty: abandon), failure without its message
-- Returns the ids that their token no longer holds, for which nothing is written, and those whose effects
-- were not committed. After a conflict such a job is given back. A job that has been cancelled meanwhile counts
-- among them too, and ends as cancelled whatever its settlement.
local args = require('include/args')
local effects = require('layout/effects')
local failures = require('include/failures')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local leases = require('include/leases')
local policy = require('include/policy')
local recordings = require('include/recordings')
local results = require('include/results')
local withdraw = require('layout/withdraw')

local function refund_attempt(id)
  if redis.call('HINCRBY', keys.attempts, id, -1) <= 0 then
    redis.call('HDEL', keys.attempts, id)
  end
end

-- Returns the action that the commit comes to, with its delay and its record or failure.
local function commit(id, record, counts)
  local pending, delay_ms, failure = effects.read(), args.number(), args.text()
  if not counts then
    return
  end
  local verdict, reason = effects.commit(pending, id)
  if verdict ~= 'refused' then
    return verdict == 'committed' and 'done' or 'give-back', nil, record
  end
  failure = cjson.decode(failure)
  failure.message = reason
  return delay_ms and 'release' or 'abandon', delay_ms, cjson.encode(failure)
end

return function()
  local lost, uncommitted, settled, ended, records, given_back, done = {}, {}, {}, {}, {}, {}, 0
  local states, outcomes, cancelled = {}, {}, {}
  local marked = args.remain() and withdraw and withdraw.marked()

  local function settle(id, is_held)
    local action, is_cancelled, preface, extra = args.text(), marked and marked[id]
    if action == 'recorded' or action == 'followed' then
      preface, extra, action = action, args.text(), args.text()
    end
    local delay_ms = (action == 'release' or action == 'snooze') and args.number()
    local detail = action ~= 'snooze' and action ~= 'give-back' and args.text()
    if action == 'commit' then
      action, delay_ms, detail = commit(id, detail, is_held and not is_cancelled)
      uncommitted[#uncommitted + 1] = action and action ~= 'done' and id or nil
    end
    if not is_held then
      lost[#lost + 1] = id
      return
    elseif preface == 'recorded' then
      recordings.keep(id, extra)
    end
    settled[#settled + 1] = id
    if is_cancelled then
      cancelled[#cancelled + 1], uncommitted[#uncommitted + 1] = id, id
    elseif action == 'done' or action == 'superseded' then
      local position = #ended + 1
      ended[position], records[position], states[position], outcomes[position] = id, detail, action, extra
      done = done + (action == 'done' and 1 or 0)
    elseif action == 'release' then
      failures.add(keys.failures, id, detail)
      jobs.place({ id }, delay_ms > 0 and 'delayed' or 'ready', delay_ms)
    elseif action == 'abandon' then
      failures.add(keys.failures, id, detail)
      jobs.place({ id }, 'abandoned')
    elseif action == 'snooze' then
      refund_attempt(id)
      jobs.place({ id }, delay_ms > 0 and 'delayed' or 'ready', delay_ms)
    else
      refund_attempt(id)
      given_back[#given_back + 1] = id
    end
  end

  while args.remain() do
    local token = args.text()
    local ids, held, still_held = jobs.held(token, leases.ids(token)), {}, {}
    for _, id in ipairs(ids) do
      held[id] = true
    end
    for _ = 1, args.number() do
      local id = args.text()
      settle(id, held[id])
      held[id] = nil
    end
    for _, id in ipairs(ids) do
      if held[id] then
        still_held[#still_held + 1] = id
      end
    end
    leases.set_ids(token, still_held)
  end

  if #settled > 0 then
    jobs.unclaim(settled)
    jobs.place(given_back, 'next')
  end
  if #ended > 0 then
    results.keep(ended, records)
    jobs.finish(ended, policy.keep_results > 0, function(position) return states[position], outcomes[position] end)
    redis.call('HINCRBY', keys.state, 'done', done)
  end
  if marked then
    withdraw.finish(cancelled, 'cancelled')
  end
  return lost, uncommitted
end
