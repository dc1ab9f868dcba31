-- Reads the next chunk of a list or sorted set, and changes nothing. A rank counts in the
-- order of the scan. An offset counts from a list's head, or among members with equal scores.
--
-- KEYS   the collection
-- ARGV   'list' or 'zset'; 1 to read backwards; 1 if the list's head is on the right; most members to read;
--        1 if jobs can be returned to the head; the needle, or ''; 1 if the needle matches in any case;
--        1 to resume; and the score, offset and text (or '') of the member to resume at
-- Reply  {size, rank of the first member read, members read, those that hold the needle, {} or the next member}
--        Members come as text, score, offset.

local key, is_list = KEYS[1], read_text() == 'list'
local backwards, head_is_right, limit = read_number() == 1, read_number() == 1, read_number()
local grows_at_head = read_number() == 1
local needle, fold = read_text(), read_number() == 1
local resuming, score, offset, anchor = read_number() == 1, read_text(), read_number(), read_text()

-- How far an anchor may have shifted and be found, and how many members one call may walk past in a list.
local REACH, MAX_WALK = 256, 10000000
local size, member_at = open(key, is_list)

-- Returns the member at a rank, or nil, and its score.
local function read(rank)
  return member_at(backwards == head_is_right and rank or size - 1 - rank)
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

-- Looks at the rank, then ever further on both sides of it.
local function find_anchor(rank)
  local found
  collect(2 * REACH + 1, function(n)
    local candidate = rank + (n % 2 == 0 and n / 2 or -(n + 1) / 2)
    local member = read(candidate)
    if member == anchor then
      found = candidate
      return nil
    end
    return member or false
  end)
  return found
end

-- A list shifts under the scan.
local function resume_list()
  local rank = backwards and math.max(0, size - 1 - offset) or offset
  local depth = depth_in(size, rank)
  if depth >= DEEP then
    limit = math.min(limit, DEEP_RUN * math.ceil(MAX_WALK / depth))
  end
  local found = anchor == '' and rank or find_anchor(rank)
  if found or not (backwards and grows_at_head) then
    return found or rank
  end
  -- It has gone. Jobs returned to the head may have pushed others past the scan, so it steps back half a chunk.
  return math.max(0, rank - math.floor(math.min(limit, CHUNK_BYTES / #anchor) / 2))
end

local start = resuming and (is_list and resume_list() or resume_set()) or 0

-- Returns a member, its score and its offset. It is called for one rank after another.
local last_score, last_offset
local function read_next(rank)
  local member, its_score = read(rank)
  if not member then
    return nil
  elseif is_list then
    last_offset = backwards and size - 1 - rank or rank
  elseif rank == start then
    last_offset = rank - count_before(its_score)
  else
    last_offset = its_score == last_score and last_offset + 1 or 0
  end
  last_score = its_score
  return member, its_score, last_offset
end

local matches = {}
local count = #collect(limit, function(n)
  local member, its_score, its_offset = read_next(start + n)
  if member and (needle == '' or string.find(fold and string.lower(member) or member, needle, 1, true)) then
    local last = #matches
    matches[last + 1], matches[last + 2], matches[last + 3] = member, its_score, its_offset
  end
  return member
end)
return {size, math.min(start, size), count, matches, {read_next(start + count)}}
