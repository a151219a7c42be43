-- Completes the names of a PHP layout's eleven KEYS with those that follow them in every such layout.
local name_records = require('include/record_keys')

return function(keys)
  keys.owners = KEYS[12]
  name_records(keys, 13)

  function keys.own(position)
    return KEYS[21 + position]
  end

  function keys.of_jobs()
    return unpack(KEYS, 4, 21)
  end

  return keys
end
