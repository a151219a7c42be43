-- Lets go of what the runs among these jobs hold. The arguments are those of `jobs.finish`.
local children = require('native/lib/runs/children')
local job_files = require('native/lib/job_files')
local journal = require('native/lib/runs/journal')
local meta = require('shared/lib/meta')
local versions = require('native/lib/runs/versions')

return function(ids, keeps_journal, state_of)
  for i, entry in pairs(meta.entries(ids)) do
    if entry.version then
      versions.set(entry, nil)
      if not state_of or state_of(i) ~= 'done' then
        children.cancel(ids[i])
      end
      children.forget(ids[i])
    end
  end
  job_files.release(ids, ' steps', state_of)
  if not keeps_journal then
    journal.delete(ids)
  end
end
