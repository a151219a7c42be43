-- Stores what became of claimed jobs.
--
-- ARGV, to its end, for each lease: token, a count of runs, and the runs.
-- A run of plain successes is 'done', count, the bytes of their data, the ids, and 'kept' and their result records
-- or else ''. Any other run is '', count, and for each job: id, perhaps 'recorded' and a recording
-- or 'followed' and its result as a field of JSON, then one of
--   'done' or 'superseded', result record     'release', delay_ms, failure     'abandon', failure
--   'snooze', delay_ms                        'give-back'
--   'commit', result record, effects, and for a refusal: delay_ms (empty: abandon), failure without its message
-- Returns the ids that their token no longer holds, for which nothing is written, and those whose effects
-- were not committed. After a conflict such a job is given back. A job that has been cancelled meanwhile counts
-- among them too, and ends as cancelled whatever its settlement.
local args = require('include/args')
local jobs = require('layout/jobs')
local keys = require('layout/keys')
local leases = require('include/leases')
local policy = require('include/policy')
local results = require('include/results')

local function refund_attempt(id)
  if redis.call('HINCRBY', keys.attempts, id, -1) <= 0 then
    redis.call('HDEL', keys.attempts, id)
  end
end

-- Returns the action that the commit comes to, with its delay and its record or failure.
local function commit(id, record, counts, ended)
  local effects = require('layout/effects')
  local pending, delay_ms, failure = effects.read(), args.number(), args.text()
  if not counts then
    return
  end
  local verdict, reason = effects.commit(pending, id, ended + 1)
  if verdict ~= 'refused' then
    return verdict == 'committed' and 'done' or 'give-back', nil, record
  end
  failure = cjson.decode(failure)
  failure.message = reason
  return delay_ms and 'release' or 'abandon', delay_ms, cjson.encode(failure)
end

return function()
  local lost, uncommitted, others, ended, records, given_back, done = {}, {}, {}, {}, {}, {}, 0
  local states, outcomes, cancelled = {}, {}, {}
  -- Of the data of the jobs that have ended, for as long as that is known without asking.
  local bytes = 0
  local withdraw = require('layout/withdraw')
  local marked = withdraw and withdraw.marked()

  local function settle(id, is_held)
    local action, is_cancelled, preface, extra = args.text(), marked and marked[id]
    if action == 'recorded' or action == 'followed' then
      preface, extra, action = action, args.text(), args.text()
    end
    local delay_ms = (action == 'release' or action == 'snooze') and args.number()
    local detail = action ~= 'snooze' and action ~= 'give-back' and args.text()
    if action == 'commit' then
      action, delay_ms, detail = commit(id, detail, is_held and not is_cancelled, #ended)
      uncommitted[#uncommitted + 1] = action and action ~= 'done' and id or nil
    end
    if not is_held then
      lost[#lost + 1] = id
      return
    elseif preface == 'recorded' then
      require('include/recordings').keep(id, extra)
    end
    local has_ended = not is_cancelled and (action == 'done' or action == 'superseded')
    others[#others + 1] = not has_ended and id or nil
    if is_cancelled then
      cancelled[#cancelled + 1], uncommitted[#uncommitted + 1] = id, id
    elseif has_ended then
      local position = #ended + 1
      bytes = nil
      ended[position], records[position], states[position], outcomes[position] = id, detail, action, extra
      done = done + (action == 'done' and 1 or 0)
    elseif action == 'release' then
      require('include/failures').add(keys.failures, id, detail)
      jobs.place({ id }, delay_ms > 0 and 'delayed' or 'ready', delay_ms)
    elseif action == 'abandon' then
      require('include/failures').add(keys.failures, id, detail)
      jobs.place({ id }, 'abandoned')
    elseif action == 'snooze' then
      refund_attempt(id)
      jobs.place({ id }, delay_ms > 0 and 'delayed' or 'ready', delay_ms)
    else
      refund_attempt(id)
      given_back[#given_back + 1] = id
    end
  end

  local function settle_successes(count, held)
    local their_bytes, first, before = args.number(), args.skip(count), #ended
    local to_record, last = args.optional() and args.skip(count) - first, before
    for position = first, first + count - 1 do
      local id = ARGV[position]
      if not held[id] then
        lost[#lost + 1] = id
      elseif marked and marked[id] then
        others[#others + 1], cancelled[#cancelled + 1], uncommitted[#uncommitted + 1] = id, id, id
      else
        last = last + 1
        ended[last], records[last] = id, to_record and ARGV[position + to_record] or ''
      end
      held[id] = nil
    end
    done, bytes = done + last - before, last - before == count and bytes and bytes + their_bytes or nil
  end

  while args.remain() do
    local token = args.text()
    local ids, held, still_held = jobs.held(token, leases.ids(token)), {}, {}
    for i = 1, #ids do
      held[ids[i]] = true
    end
    for _ = 1, args.number() do
      local are_successes, count = args.optional(), args.number()
      if are_successes then
        settle_successes(count, held)
      end
      for _ = 1, are_successes and 0 or count do
        local id = args.text()
        settle(id, held[id])
        held[id] = nil
      end
    end
    for i = 1, next(held) and #ids or 0 do
      if held[ids[i]] then
        still_held[#still_held + 1] = ids[i]
      end
    end
    leases.set_ids(token, still_held)
  end

  if #others > 0 then
    jobs.unclaim(others)
    jobs.place(given_back, 'next')
  end
  if #ended > 0 then
    local function state_of(position)
      return states[position] or 'done', outcomes[position]
    end
    jobs.unclaim(ended)
    results.keep(ended, records)
    jobs.finish(ended, policy.keep_results > 0, state_of, bytes)
    redis.call('HINCRBY', keys.state, 'done', done)
  end
  if marked then
    withdraw.finish(cancelled, 'cancelled')
  end
  return lost, uncommitted
end
