-- Part of the scripts of a Queue's sweep, which tells old failure records from new ones.
-- Records are added at the right, and anyone may remove any, so one only ever moves left.
--
--   Before the index `floor`, every record is old or has been looked at.
--   From there to the index `ceiling`, a record is old if its digest is stored.
--   From `ceiling` on, none is old.
--
-- The floor stays MARGIN records from the end, so that many can be removed between
-- two calls before a new one slips under it. With no state, every record is new.
--
-- KEYS   spare, the failure records, the state, the digests

local failed, state, digests = KEYS[2], KEYS[3], KEYS[4]
local MARGIN, MOST = 10000, 1000

allow_writes(KEYS[1])
local length = redis.call('LLEN', failed)
local stored = redis.call('HMGET', state, 'floor', 'ceiling')
local stored_floor, stored_ceiling = tonumber(stored[1] or 0), tonumber(stored[2] or 0)
local floor, ceiling = math.min(stored_floor, length), math.min(stored_ceiling, length)

-- Redis walks to an index from the nearer end, so a chunk in the depths of a long list is smaller.
local function most_at(index)
  return math.min(MOST, math.ceil(MOST * MARGIN / (1 + math.min(index, length - index))))
end

-- Lowers the floor by a chunk, if it is too near the end.
local function keep_margin()
  local lacking = math.min(floor, floor + MARGIN - length)
  local records = collect(math.min(lacking, MOST), function(i)
    return list_member(failed, floor - 1 - i)
  end)
  for _, record in ipairs(records) do
    redis.call('ZADD', digests, 0, redis.sha1hex(record))
  end
  if #records > 0 then
    floor, ceiling = floor - #records, math.max(ceiling, floor)
  end
end

local function save()
  if floor ~= stored_floor or ceiling ~= stored_ceiling then
    redis.call('HSET', state, 'floor', floor, 'ceiling', ceiling)
  end
  if floor >= ceiling then
    redis.call('ZREMRANGEBYRANK', digests, 0, MOST - 1)
  end
end

