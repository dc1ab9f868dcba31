-- Signs an operator in to a keyspace with its Queues' claims, and may drop those of operators that have gone silent.
--
-- KEYS   spare, the sorted set of operators, the hash of their claims
-- ARGV   operator id, JSON of its claims or '' to sign out, the ms of silence after which others are dropped or 0 to drop none
-- Reply  1

local id, claims, silence = read_text(), read_text(), read_number()
allow_writes(KEYS[1])
local now, gone = math.floor(clock()), {}
if silence > 0 then
  gone = redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now - silence)
end
if claims == '' then
  gone[#gone + 1] = id
end
for _, operator in ipairs(gone) do
  redis.call('ZREM', KEYS[2], operator)
  redis.call('HDEL', KEYS[3], operator)
end
if claims ~= '' then
  redis.call('HSET', KEYS[3], id, claims)
  redis.call('ZADD', KEYS[2], now, id)
end
return 1
