-- Whether a job has yet to end.
--
-- ARGV: id
-- Reply: 1 or 0
local args = require('include/args')
local places = require('layout/places')

return places.is_pending(args.text()) and 1 or 0
