-- Puts jobs back in the in-flight record of a worker that has joined again.
--
-- KEYS   those named in keys.lua
-- ARGV   the number of its last exchange, then tags and payloads
-- Reply  1, or 0 if the record has moved on or has been lost again

allow_writes(keys.spare)
local record = redis.call('HMGET', keys.record, 'exchange', 'fenced')
if record[1] ~= ARGV[1] or record[2] then
  return 0
end
redis.call('HSET', keys.held, unpack(ARGV, 2))
return 1
