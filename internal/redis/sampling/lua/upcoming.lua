-- Reads an even sample of the jobs that fall due within a horizon, overdue ones
-- included. It stops reading a set at MAX_BYTES, so its cost does not grow with any.
--
-- KEYS   the scheduled set, the retry set, and the index of delayed buckets if there is one
-- ARGV   horizon in seconds, what precedes the second in a bucket's key, 1 to read only the first few of each set
-- Reply  {bytes read, {{due time, the number of jobs that it stands for, excerpt}, ...}}

local PICKS, BUCKETS, FIRST_FEW = 128, 64, 16

local latest = string.format('%.6f', clock() / 1000 + read_number())
local bucket_prefix, first_few = read_text(), read_flag()
local found, bytes, byte_limit = {}, 0, 0

local function keep(score, payload, weight)
  found[#found + 1] = {score, tostring(weight), excerpt(payload)}
end

-- A worker asks only for the first few, since its Redis user need not be allowed ZCOUNT.
local function count_due(set)
  if not first_few then
    return try('ZCOUNT', set, '-inf', latest) or 0
  end
  return #collect(FIRST_FEW, function(rank)
    return (try('ZRANGEBYSCORE', set, '-inf', latest, 'LIMIT', rank, 1) or {})[1]
  end)
end

-- Visits up to `most` members, evenly spaced by rank. A key of the wrong type has none.
local function visit(set, most, visitor)
  local count = count_due(set)
  local picks = math.min(count, most)
  byte_limit = bytes + MAX_BYTES
  for i = 0, picks - 1 do
    if bytes > byte_limit then
      return
    end
    local rank = math.floor(i * count / picks)
    local member = redis.call('ZRANGE', set, rank, rank, 'WITHSCORES')
    bytes = bytes + #member[1]
    visitor(member[2], member[1], count / picks, picks)
  end
end

-- Keeps the first jobs of a bucket, which stand for all of it.
local function keep_bucket(score, second, weight, buckets)
  local bucket, items = bucket_prefix .. second, {}
  local length = try('LLEN', bucket) or 0
  while #items < math.min(length, math.floor(PICKS / buckets)) and bytes <= byte_limit do
    items[#items + 1] = redis.call('LINDEX', bucket, #items)
    bytes = bytes + #items[#items]
  end
  for _, item in ipairs(items) do
    keep(score, item, weight * length / #items)
  end
end

visit(KEYS[1], PICKS, keep)
visit(KEYS[2], PICKS, keep)
if KEYS[3] then
  visit(KEYS[3], BUCKETS, keep_bucket)
end
return {bytes, found}
