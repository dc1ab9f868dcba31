-- Enqueues a job unless its key is taken, and takes the key for a period.
-- The set of keys has no expiry, so that Redis never evicts it. Clients of release
-- 0.1.0 know only the marker, which has one.
--
-- KEYS   the keys by the millisecond at which they lapse, this key's marker
-- ARGV   the key, the period in ms, writes
-- Reply  1 if the job was enqueued

local key, period, now = read_text(), read_text(), math.floor(clock())
local lapses = tonumber(redis.call('ZSCORE', KEYS[1], key) or 0)
if lapses > now or redis.call('EXISTS', KEYS[2]) == 1 then
  return 0
end
if not read_writes(true) then
  return redis.error_reply(warning)
end
redis.call('ZADD', KEYS[1], string.format('%d', now + period), key)
redis.call('SET', KEYS[2], 0, 'PX', period)
-- More go than come, so the set does not grow where only clients run.
drop_lowest(KEYS[1], string.format('%d', now), 2)
return 1
