-- Reads an even sample of the jobs that fall due within a horizon, overdue ones
-- included. Its cost does not grow with the size of any set.
--
-- KEYS   the scheduled set, the retry set, and the index of delayed buckets if there is one
-- ARGV   horizon in seconds, what precedes the second in a bucket's key
-- Reply  {due time, payload, the number of jobs that it stands for}, repeated

local PICKS, BUCKETS, MAX_BYTES = 128, 64, 1048576

local latest = string.format('%.6f', clock() / 1000 + read_number())
local bucket_prefix = read_text()
local found, bytes = {}, 0

local function keep(score, payload, weight)
  found[#found + 1] = {score, payload, tostring(weight)}
  bytes = bytes + #payload
end

-- Visits up to `most` members, evenly spaced by rank. A key of the wrong type has none.
local function visit(set, most, visitor)
  local count = try('ZCOUNT', set, '-inf', latest) or 0
  local picks = math.min(count, most)
  bytes = 0
  for i = 0, picks - 1 do
    if bytes > MAX_BYTES then
      return
    end
    local rank = math.floor(i * count / picks)
    local member = redis.call('ZRANGE', set, rank, rank, 'WITHSCORES')
    visitor(member[2], member[1], count / picks, picks)
  end
end

visit(KEYS[1], PICKS, keep)
visit(KEYS[2], PICKS, keep)
if KEYS[3] then
  visit(KEYS[3], BUCKETS, function(score, second, weight, buckets)
    local bucket = bucket_prefix .. second
    local items = try('LRANGE', bucket, 0, math.floor(PICKS / buckets) - 1) or {}
    local each = #items > 0 and weight * redis.call('LLEN', bucket) / #items
    for _, item in ipairs(items) do
      keep(score, item, each)
    end
  end)
end
return found
