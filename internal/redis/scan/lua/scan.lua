-- Reads the next stretch of a list or sorted set, and changes nothing.
--
-- KEYS   the collection
-- ARGV   read in order; Keyspace.Scan writes them
-- Reply  {size, rank of the first member read, members read, those that hold the needle, the next member}
--        Members come as text, score, offset.

local key, is_list = KEYS[1], read_text() == 'list'
local backwards, head_is_right, limit = read_number() == 1, read_number() == 1, read_number()
local grows_at_head = read_number() == 1
local needle, fold = read_text(), read_number() == 1
local resuming, score, offset, anchor = read_number() == 1, read_text(), read_number(), read_text()

-- A member's size is unknown until it is read, so members are read in growing chunks.
local FIRST_CHUNK, MAX_CHUNK, MAX_BYTES = 4, 256, 262144
local size = redis.call(is_list and 'LLEN' or 'ZCARD', key)

-- Returns members and scores from a rank on. Ranks count in the order of the scan.
local function read(rank, count)
  local members, scores = {}, {}
  if not is_list then
    local found = redis.call(backwards and 'ZREVRANGE' or 'ZRANGE', key, rank, rank + count - 1, 'WITHSCORES')
    for i = 1, #found / 2 do
      members[i], scores[i] = found[2 * i - 1], found[2 * i]
    end
  elseif backwards == head_is_right then
    members = redis.call('LRANGE', key, rank, rank + count - 1)
  elseif rank < size then
    local found = redis.call('LRANGE', key, math.max(0, size - rank - count), size - rank - 1)
    for i = 1, #found do
      members[i] = found[#found + 1 - i]
    end
  end
  return members, scores
end

local function count_before(bound)
  if backwards then
    return redis.call('ZCOUNT', key, '(' .. bound, '+inf')
  end
  return redis.call('ZCOUNT', key, '-inf', '(' .. bound)
end

-- If the anchor has gone, the scan repeats its equals rather than risk passing one.
local function resume_set()
  if anchor == '' then
    return count_before(score) + offset
  end
  if redis.call('ZSCORE', key, anchor) == score then
    return redis.call(backwards and 'ZREVRANK' or 'ZRANK', key, anchor)
  end
  return count_before(score)
end

-- A list shifts under the scan, so the anchor is looked for on both sides of where it was.
local function resume_list()
  local rank = backwards and math.max(0, size - 1 - offset) or offset
  if anchor == '' or read(rank, 1)[1] == anchor then
    return rank
  end
  local reach = math.min(MAX_CHUNK, math.floor(MAX_BYTES / 2 / #anchor))
  local first = math.max(0, rank - reach)
  local near = read(first, rank - first + reach + 1)
  for distance = 1, reach do
    for _, candidate in ipairs({rank - distance, rank + distance}) do
      if near[candidate - first + 1] == anchor then
        return candidate
      end
    end
  end
  -- It has gone. Jobs returned to the head may have pushed others past the scan, so it steps back.
  if backwards and grows_at_head then
    return math.max(0, rank - math.min(reach, math.floor(limit / 2)))
  end
  return rank
end

local start = resuming and (is_list and resume_list() or resume_set()) or 0
local rank, bytes, chunk, found, last_score = start, 0, FIRST_CHUNK, {}, nil
while rank < size do
  local members, scores = read(rank, chunk)
  for i, member in ipairs(members) do
    if is_list then
      offset = backwards and size - 1 - rank or rank
    elseif not last_score then
      offset = rank - count_before(scores[i])
    else
      offset = scores[i] == last_score and offset + 1 or 0
    end
    last_score = scores[i]
    if rank - start == limit or bytes >= MAX_BYTES then
      return {size, start, rank - start, found, {member, scores[i] or '', offset}}
    end
    if needle == '' or string.find(fold and string.lower(member) or member, needle, 1, true) then
      local n = #found
      found[n + 1], found[n + 2], found[n + 3] = member, scores[i] or '', offset
    end
    rank, bytes = rank + 1, bytes + #member
  end
  local fitting = math.floor(math.max(0, MAX_BYTES - bytes) * (rank - start) / (bytes + 1))
  chunk = math.min(MAX_CHUNK, 4 * chunk, fitting + 1, limit - (rank - start) + 1)
end
return {size, math.min(start, size), rank - start, found, {}}
