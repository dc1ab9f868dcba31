-- Reads a chunk of the members of a sorted set that are due by Redis's clock.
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

-- Once a run of members has been small, it reads a few at a time, which is much cheaper.
local RUN, FEW = 16, 8
local ahead, ahead_from = {}, 0

local function by_rank(i)
  if i - ahead_from >= #ahead then
    local last = math.min(most, i + (i < RUN and 1 or FEW)) - 1
    ahead, ahead_from = redis.call('ZRANGE', set, string.format('%d', skip + i), string.format('%d', skip + last)), i
  end
  return ahead[i - ahead_from + 1]
end

local lowest = redis.call('ZRANGEBYSCORE', set, '-inf', string.format('%.6f', now / 1000 + 1), 'WITHSCORES', 'LIMIT', 0, 1)[2]
local due = lowest and collect(most, if_due(most - 1) and by_rank or if_due)
return {math.floor(now * 1000), lowest or '', due or {}}
