-- Stores a Queue's settings, and clears what the old ones left in its gate.
--
-- KEYS   spare, settings, gate, successes, failing, the lanes' state and their weights
-- ARGV   ms for which to hold a concurrency limit back, or 0. With a time, settings that exist are left alone;
--        interval_ms; failure_percent; the version of the lanes' layout, or ''; a count of values: keys' digests,
--        each followed by its weight; then the other fields and their values
-- Reply  0 if the lanes must first be given that layout, else 1

local hold_ms, interval, failure_percent = read_number(), read_text(), read_number()
local layout = read_text()
local first_weight, last_weight = read_range()
local stored = redis.call('HMGET', KEYS[2], 'version', 'interval_ms')
if hold_ms > 0 and stored[1] then
  return 1
end
local lanes = redis.call('HMGET', KEYS[6], 'layout', 'closing')
if lanes[2] or (lanes[1] or '') ~= layout then
  return 0
end
allow_writes(KEYS[1])
redis.call('DEL', KEYS[7])
if last_weight > first_weight then
  redis.call('HSET', KEYS[7], unpack(ARGV, first_weight, last_weight))
end
redis.call('HSET', KEYS[2], 'interval_ms', interval, 'failure_percent', failure_percent, unpack(ARGV, at + 1))
if hold_ms > 0 then
  redis.call('HSET', KEYS[3], 'held_until', clock() + hold_ms)
end
if stored[2] ~= interval then
  redis.call('HDEL', KEYS[3], 'next_start')
end
if failure_percent == 0 then
  redis.call('HDEL', KEYS[3], 'open_until')
  redis.call('DEL', KEYS[4], KEYS[5])
end
return 1
