-- Renews a lease that still exists, while the worker's exchange is slow to travel.
--
-- KEYS   those named in keys.lua
-- ARGV   lease member, lease in ms
-- Reply  1 if it was renewed

allow_writes(keys.spare)
if redis.call('HEXISTS', keys.record, 'fenced') == 1 or not redis.call('ZSCORE', keys.leases, ARGV[1]) then
  return 0
end
redis.call('ZADD', keys.leases, math.floor(clock()) + ARGV[2], ARGV[1])
return 1
