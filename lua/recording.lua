-- ARGV: id
-- Reply: the recording of the job's last failed attempt, or nil
local args = require('include/args')
local recordings = require('include/recordings')

return recordings.get(args.text())
