-- Gives a new worker its record and its lease, before it takes any job.
--
-- KEYS  spare, record, leases
-- ARGV  lease member, lease in ms, number of the last exchange, process JSON

allow_writes(KEYS[1])
if redis.call('EXISTS', KEYS[2]) == 0 then
  redis.call('ZADD', KEYS[3], math.floor(clock()) + ARGV[2], ARGV[1])
  redis.call('HSET', KEYS[2], 'exchange', ARGV[3], 'process', ARGV[4])
end
return 1
