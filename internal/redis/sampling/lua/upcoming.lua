-- Reads an even sample of the jobs that fall due within a horizon, overdue ones
-- included. It stops reading a set at MAX_BYTES, so its cost does not grow with any.
--
-- KEYS   the sources of due jobs
-- ARGV   horizon in seconds, what precedes the second in a bucket's key, 1 to read only the first few of each set,
--        then what each source holds: 'jobs', 'buckets', or 'running' for jobs that fall due only if they are lost
-- Reply  {bytes read, {{due time, the number of jobs that it stands for, excerpt, its source from 0}, ...},
--         {the jobs of each source that are running}}

-- Past three sources, they share what three would get.
local SHARE = math.min(1, 3 / #KEYS)
local PICKS, BUCKETS, FIRST_FEW = math.max(4, math.floor(128 * SHARE)), 64, 16

local now = clock() / 1000
local horizon, bucket_prefix, first_few = read_number(), read_text(), read_flag()
local found, bytes, byte_limit, source, latest = {}, 0, 0, 0, ''

local function keep(score, payload, weight)
  found[#found + 1] = {score, tostring(weight), excerpt(payload), source}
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

-- Visits up to `most` members, evenly spaced by rank, and returns how many are due. A key of the wrong type has none.
local function visit(set, most, visitor)
  local count = count_due(set)
  local picks = math.min(count, most)
  byte_limit = bytes + MAX_BYTES * SHARE
  for i = 0, picks - 1 do
    if bytes > byte_limit then
      break
    end
    local rank = math.floor(i * count / picks)
    local member = redis.call('ZRANGE', set, rank, rank, 'WITHSCORES')
    bytes = bytes + #member[1]
    visitor(member[2], member[1], count / picks, picks)
  end
  return count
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

local running = {}
for i = 1, #KEYS do
  local holds = read_text()
  source, latest, running[i] = i - 1, string.format('%.6f', holds == 'running' and now or now + horizon), 0
  if holds == 'buckets' then
    visit(KEYS[i], BUCKETS, keep_bucket)
  elseif holds == 'running' then
    local lost = visit(KEYS[i], PICKS, keep)
    running[i] = (try('ZCARD', KEYS[i]) or 0) - lost
  else
    visit(KEYS[i], PICKS, keep)
  end
end
return {bytes, found, running}
