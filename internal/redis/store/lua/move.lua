-- Takes groups of members out of a collection. A group's writes run only if all
-- its members are still there, and the members go only if the writes stored them.
--
-- KEYS   spare, the collection
-- ARGV   its Redis type, the suffix of a list's tokens, count, then for each group: count and members (fields, of a hash),
--        count and the indexes at which they were seen (none unless it is a list), change
-- Reply  {for each group 0 gone, 1 moved or 2 blocked; warning}

local GONE, MOVED, BLOCKED = 0, 1, 2
local TOMBSTONE = 'drover:moved'
local source, kind, tokens_suffix = KEYS[2], read_text(), read_text()
allow_writes(KEYS[1])

local function set_has(first, last)
  for _, score in ipairs(redis.call('ZMSCORE', source, unpack(ARGV, first, last))) do
    if not score then
      return false
    end
  end
  return true
end

local function hash_has(first, last)
  for i = first, last do
    if redis.call('HEXISTS', source, ARGV[i]) == 0 then
      return false
    end
  end
  return true
end

local function move_by_name(has, remove)
  local first, last = read_range()
  read_range()
  local present = has(first, last)
  if not read_change(present) then
    return present and BLOCKED or GONE
  end
  redis.call(remove, source, unpack(ARGV, first, last))
  return MOVED
end

-- Whatever has shifted to an index may be huge, so only a chunk of wrong members is read.
local wrong_bytes = 0

local function is_at(index, member)
  local found = wrong_bytes < CHUNK_BYTES and redis.call('LINDEX', source, index)
  if found and found ~= member then
    wrong_bytes = wrong_bytes + #found
  end
  return found == member
end

local function search(member, seen_at)
  local from_right = seen_at < 0 or seen_at > redis.call('LLEN', source) / 2
  return redis.call('LPOS', source, member, 'RANK', from_right and -1 or 1)
end

-- A list cannot drop an index, so members are overwritten, then removed in one pass.
local tombstones, nearest_tail = 0, false

local function move_by_index()
  local first, last = read_range()
  local first_hint = read_range()
  local indexes, present = {}, true
  for i = first, last do
    local index = tonumber(ARGV[first_hint + i - first])
    if not is_at(index, ARGV[i]) then
      index = first == last and search(ARGV[i], index)
    end
    present, indexes[i] = present and index ~= false, index
  end
  if not present then
    read_change(false)
    return GONE
  end
  -- The writes may shift this very list, so they come after the marks.
  for i = first, last do
    redis.call('LSET', source, indexes[i], TOMBSTONE)
  end
  if not read_change(true) then
    for i = first, last do
      redis.call('LSET', source, indexes[i], ARGV[i])
    end
    return BLOCKED
  end
  local length = redis.call('LLEN', source)
  tombstones, nearest_tail = tombstones + last - first + 1, indexes[first] % length > length / 2
  return MOVED
end

local results = {}
for group = 1, read_number() do
  if kind == 'list' then
    results[group] = move_by_index()
  elseif kind == 'zset' then
    results[group] = move_by_name(set_has, 'ZREM')
  else
    results[group] = move_by_name(hash_has, 'HDEL')
  end
end
if tombstones > 0 then
  redis.call('LREM', source, nearest_tail and -tombstones or tombstones, TOMBSTONE)
  trim_tokens(source, tokens_suffix)
end
return {results, warning}
