-- ARGV: id, the piece and the byte in it to begin at
-- Reply: {lines, the piece and the byte at which they end, whether that is all (0 or 1)}
local args = require('lib/args')
local journal = require('native/lib/runs/journal')

local id = args.text()
local first_piece = args.number()
local lines, piece, offset, is_all = journal.read(id, first_piece, args.number())
return { lines, piece, offset, is_all and 1 or 0 }
