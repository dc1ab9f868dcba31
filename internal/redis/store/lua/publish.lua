-- Stores a Queue's settings, and clears what the old ones left in its gate.
--
-- KEYS  spare, settings, gate
-- ARGV  1 to leave existing settings alone, interval_ms, failure_percent, the other fields and their values

local keep, interval, failure_percent = read_number() == 1, read_text(), read_number()
local stored = redis.call('HMGET', KEYS[2], 'version', 'interval_ms')
if keep and stored[1] then
  return 0
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'interval_ms', interval, 'failure_percent', failure_percent, unpack(ARGV, at + 1))
if stored[2] ~= interval then
  redis.call('HDEL', KEYS[3], 'next_start')
end
if failure_percent == 0 then
  redis.call('HDEL', KEYS[3], 'open_until', 'on_trial', 'last_trial')
end
return 1
