-- Adds a point to a Queue's history, unless another has been added since the caller looked.
--
-- KEYS   spare, counters, history
-- ARGV   the time of the newest point that the caller saw or '', the new point's time, its JSON, most points to keep,
--        attempts and failures of stock workers to add to the counters
-- Reply  1 if it was added

if (redis.call('HGET', KEYS[2], 'recorded') or '') ~= ARGV[1] then
  return 0
end
allow_writes(KEYS[1])
redis.call('LPUSH', KEYS[3], ARGV[3])
redis.call('LTRIM', KEYS[3], 0, ARGV[4] - 1)
redis.call('HSET', KEYS[2], 'recorded', ARGV[2])
if ARGV[5] ~= '0' then
  redis.call('HINCRBY', KEYS[2], 'finished', ARGV[5])
  redis.call('HINCRBY', KEYS[2], 'failed', ARGV[6])
end
return 1
