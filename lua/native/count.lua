-- Reply: {ready, delayed, claimed, abandoned, done}
local keys = require('native/include/keys')

return {
  redis.call('LLEN', keys.unclaimed),
  redis.call('ZCARD', keys.delayed),
  redis.call('ZCARD', keys.claimed),
  redis.call('ZCARD', keys.abandoned),
  tonumber(redis.call('HGET', keys.state, 'done')) or 0,
}
