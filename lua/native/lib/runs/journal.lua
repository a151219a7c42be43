-- A run's journal: lines of JSON, which scripts add to and never read. h-steps has it in pieces, as `ID 1`, `ID 2`
-- and so on, so that adding a line costs the same however long the journal is.
--
-- The job's entry has: pieces, journal_bytes
local clock = require('lib/clock')
local collections = require('lib/collections')
local index = require('native/lib/index')
local keys = require('lib/keys')
local totals = require('native/lib/totals')

local journal = { MAX_BYTES = 64 * 1024 * 1024 }

local PIECE_BYTES = 4096
-- The field that lists what is left of deleted journals: the next piece of each, one to a line.
local UNUSED = 'unused'

local function piece(id, number)
  return id .. ' ' .. number
end

-- The caller stores the entry.
function journal.append(id, entry, lines)
  if lines == '' then
    return
  end
  local number = entry.pieces or 0
  local size = number > 0 and redis.call('HSTRLEN', keys.steps, piece(id, number)) or 0
  if size > 0 and size + #lines <= PIECE_BYTES then
    redis.call('HSET', keys.steps, piece(id, number), redis.call('HGET', keys.steps, piece(id, number)) .. lines)
  else
    entry.pieces = number + 1
    redis.call('HSET', keys.steps, piece(id, entry.pieces), lines)
  end
  entry.journal_bytes = (entry.journal_bytes or 0) + #lines
  totals.add(#lines)
end

-- Reads about a step's worth, from that byte of that piece. Returns the text, where it ends, and whether that is all.
function journal.read(id, number, offset)
  local parts = {}
  local bytes = 0
  local text = redis.call('HGET', keys.steps, piece(id, number))
  while text do
    parts[#parts + 1] = text:sub(offset + 1)
    bytes = bytes + #text
    offset = #text
    if bytes >= collections.STEP_BYTES and #parts > 1 then
      return table.concat(parts), number, offset, false
    end
    text = redis.call('HGET', keys.steps, piece(id, number + 1))
    if text then
      number, offset = number + 1, 0
    end
  end
  return table.concat(parts), number, offset, true
end

function journal.exists(id)
  return redis.call('HEXISTS', keys.steps, piece(id, 1)) == 1
end

-- For an entry that was damaged, so that no finished step runs again.
function journal.recount(id, entry)
  entry.pieces, entry.journal_bytes = nil, nil
  local size = redis.call('HSTRLEN', keys.steps, piece(id, 1))
  while size > 0 do
    entry.pieces = (entry.pieces or 0) + 1
    entry.journal_bytes = (entry.journal_bytes or 0) + size
    size = redis.call('HSTRLEN', keys.steps, piece(id, entry.pieces + 1))
  end
end

-- Returns its size, which is 0 if there was no such piece.
local function delete_piece(id, number)
  local size = redis.call('HSTRLEN', keys.steps, piece(id, number))
  totals.add(-size * redis.call('HDEL', keys.steps, piece(id, number)))
  return size
end

-- Housekeeping deletes all but the first piece of each, since one script can end a thousand long runs.
function journal.delete(ids)
  local unused = {}
  for _, id in ipairs(ids) do
    if delete_piece(id, 1) > 0 and redis.call('HEXISTS', keys.steps, piece(id, 2)) == 1 then
      unused[#unused + 1] = piece(id, 2) .. '\n'
    end
  end
  if #unused > 0 then
    redis.call('HSET', keys.steps, UNUSED, table.concat(unused) .. (redis.call('HGET', keys.steps, UNUSED) or ''))
    index.mark_due(clock.now)
  end
end

function journal.has_unused()
  return redis.call('HEXISTS', keys.steps, UNUSED) == 1
end

-- One step of deleting what `delete` has left.
function journal.prune()
  local unused = redis.call('HGET', keys.steps, UNUSED)
  if not unused then
    return
  end
  local room = 2 * collections.STEP_BYTES
  local id, number, rest = unused:match('^(%S+) (%d%d?%d?%d?%d?%d?)\n()')
  while id and room > 0 do
    local size = delete_piece(id, number)
    room = room - math.max(size, PIECE_BYTES)
    if size > 0 then
      number = number + 1
    else
      id, number, rest = unused:match('^(%S+) (%d%d?%d?%d?%d?%d?)\n()', rest)
    end
  end
  if id then
    redis.call('HSET', keys.steps, UNUSED, piece(id, number) .. '\n' .. unused:sub(rest))
  else
    redis.call('HDEL', keys.steps, UNUSED)
  end
end

return journal
