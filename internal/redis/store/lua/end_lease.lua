-- Has the lease of a worker that has ended lapse now. The worker is fenced in the
-- same step, since its last exchange may still be on its way, and would renew it.
--
-- KEYS   spare, record, leases
-- ARGV   lease member
-- Reply  1 if there was such a lease

if not redis.call('ZSCORE', KEYS[3], ARGV[1]) then
  return 0
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'fenced', 1)
redis.call('ZADD', KEYS[3], math.floor(clock()), ARGV[1])
return 1
