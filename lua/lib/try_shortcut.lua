-- Stands before a script that has a shortcut, and ends the call if that applies. The library has made the shortcut's
-- file the function `shortcut`.
local read, write = shortcut()
if read then
  local applies, found = pcall(read)
  if applies then
    return write(found)
  end
end
