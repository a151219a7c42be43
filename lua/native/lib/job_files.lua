-- Which of this queue's jobs and results have files. s-files has `ID` for a job's own, `ID out` for those of its
-- result, and `ID steps` for those that its finished steps have written.
-- Each stands for a list of native/lib/files.lua.
local clock = require('lib/clock')
local keys = require('lib/keys')

local job_files = {}

-- A failover can lose an acknowledgement. The job then runs again, and needs its files.
local KEEP_AFTER_SUCCESS_MS = 60000

local function list_name(member)
  return require('native/lib/index').queue .. ' ' .. member
end

function job_files.list(id)
  return redis.call('SISMEMBER', keys.with_files, id) == 1 and require('native/lib/files').list(list_name(id))
end

-- With no `list`, it has none any more.
function job_files.set(member, list)
  redis.call(list and 'SADD' or 'SREM', keys.with_files, member)
  require('native/lib/files').set_list(list_name(member), list)
end

-- Housekeeping removes their lists, since one script can end a thousand jobs with a thousand files each.
-- `state_of` is as for `jobs.finish`.
function job_files.release(ids, suffix, state_of)
  for i = 1, redis.call('EXISTS', keys.with_files) * #ids do
    local member = ids[i] .. (suffix or '')
    if redis.call('SREM', keys.with_files, member) == 1 then
      local delay_ms = state_of and state_of(i) == 'done' and KEEP_AFTER_SUCCESS_MS or 0
      require('native/lib/files').release_list(list_name(member), clock.now + delay_ms)
    end
  end
end

-- Keeps what a job has written, for its result and for its follow-up. `entry` is the job's.
function job_files.keep_output(id, entry, list)
  local files = require('native/lib/files')
  if require('shared/lib/policy').keep_results > 0 then
    job_files.set(id .. ' out', list)
  end
  if entry.awaited then
    local name = list_name(id .. ' awaited')
    files.set_list(name, list)
    files.release_list(name, clock.now + require('shared/lib/policy').AWAITED_MS)
  end
  if entry.follow_up and not entry.follow_up.run then
    files.set_list(entry.follow_up.queue .. ' ' .. id .. 'f', list)
  end
end

-- Gives a follow-up that has just arrived what `keep_output` has kept for it.
function job_files.offer_to_follow_up(id)
  if redis.call('HEXISTS', keys.files, 'list:' .. list_name(id)) == 1 then
    local meta = require('shared/lib/meta')
    local entry = meta.load(id)
    entry.files = 'offered'
    meta.store(id, entry)
    redis.call('SADD', keys.with_files, id)
  end
end

return job_files
