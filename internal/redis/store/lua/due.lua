-- Reads the members of a sorted set that are due by Redis's clock.
--
-- KEYS   the set
-- ARGV   most members to read
-- Reply  {now in microseconds, the lowest score or '', due members}

local now = clock()
local lowest = redis.call('ZRANGE', KEYS[1], 0, 0, 'WITHSCORES')[2]
local due = lowest and redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', string.format('%.6f', now / 1000), 'LIMIT', 0, ARGV[1])
return {math.floor(now * 1000), lowest or '', due or {}}
