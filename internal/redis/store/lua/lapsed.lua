-- Lists workers whose lease has lapsed. Nobody can renew a lease while Redis is
-- away, so a long gap between calls starts one whole lease of grace.
--
-- Two hashes say since when Redis has been in reach. Release 0.1.0 shares the first,
-- and gives it an expiry, with which a full Redis evicts it. The second has none.
--
-- KEYS   spare, leases, the two hashes
-- ARGV   lease in ms, the gap in ms that counts as an outage, most workers to list
-- Reply  lease members

allow_writes(KEYS[1])
local now = math.floor(clock())
local since = now
for i = 3, 4 do
  local reach = redis.call('HMGET', KEYS[i], 'seen', 'since')
  if reach[2] and math.abs(now - tonumber(reach[1])) <= tonumber(ARGV[2]) then
    since = math.min(since, tonumber(reach[2]))
  end
end
for i = 3, 4 do
  redis.call('HSET', KEYS[i], 'seen', now, 'since', since)
end

-- After the clock has stepped back, a dead worker's lease must not last until it catches up.
local latest = now + ARGV[1]
for _, lease in ipairs(redis.call('ZRANGEBYSCORE', KEYS[2], latest + 1, '+inf', 'LIMIT', 0, ARGV[3])) do
  redis.call('ZADD', KEYS[2], latest, lease)
end

if now - since < tonumber(ARGV[1]) then
  return {}
end
return redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', now, 'LIMIT', 0, ARGV[3])
