-- Lists workers whose lease has lapsed. Nobody can renew a lease while Redis is
-- away, so a long gap between calls starts one whole lease of grace.
--
-- KEYS   spare, leases, pulse
-- ARGV   lease in ms, the gap in ms that counts as an outage, most workers to list
-- Reply  lease members

allow_writes(KEYS[1])
local now = math.floor(clock())
local pulse = redis.call('HMGET', KEYS[3], 'seen', 'since')
local since = tonumber(pulse[2])
if not since or math.abs(now - tonumber(pulse[1])) > tonumber(ARGV[2]) then
  since = now
end
redis.call('HSET', KEYS[3], 'seen', now, 'since', since)
redis.call('PEXPIRE', KEYS[3], ARGV[1])

-- After the clock has stepped back, a dead worker's lease must not last until it catches up.
local latest = now + ARGV[1]
for _, lease in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], latest + 1, '+inf', 'LIMIT', 0, ARGV[3])) do
  redis.call('ZADD', KEYS[2], latest, lease)
end

if now - since < tonumber(ARGV[1]) then
  return {}
end
return redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now, 'LIMIT', 0, ARGV[3])
