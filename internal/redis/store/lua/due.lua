-- Reads a batch of the members of a sorted set that are due by Redis's clock.
--
-- KEYS   the set
-- ARGV   members to skip, most members to read
-- Reply  {now in microseconds, the lowest score or '' if it is over a second away, due members}

local set, skip, most, now = KEYS[1], read_number(), read_number(), clock()
local due_by = string.format('%.6f', now / 1000)

-- This walks the set from its start, but never reads a member that is not due.
local function if_due(i)
  return redis.call('ZRANGEBYSCORE', set, '-inf', due_by, 'LIMIT', skip + i, 1)[1]
end

local function by_rank(i)
  local rank = string.format('%d', skip + i)
  return redis.call('ZRANGE', set, rank, rank)[1]
end

local lowest = redis.call('ZRANGEBYSCORE', set, '-inf', string.format('%.6f', now / 1000 + 1), 'WITHSCORES', 'LIMIT', 0, 1)[2]
local due = lowest and collect(most, if_due(most - 1) and by_rank or if_due)
return {math.floor(now * 1000), lowest or '', due or {}}
