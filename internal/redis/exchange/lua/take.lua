-- The part of exchange.lua that moves jobs from the lists to the worker's in-flight record.

-- See add_tokens.
local tokens_suffix

-- Takes a list's jobs until `total` have been taken in all. Returns false once the list is empty.
local function take_from_list(list, suffix, taken, total, head_is_right)
  local before = taken.count
  local jobs, more = read_head(list, head_is_right, taken, total)
  if #jobs == 0 then
    return more
  end
  local fields, tens = {}, before < 10 and '' or tostring(math.floor(before / 10))
  for n = 1, #jobs do
    local unit = (before + n) % 10
    if unit == 0 then
      tens = tostring((before + n) / 10)
    end
    fields[2 * n - 1], fields[2 * n] = tens .. DIGITS[unit] .. suffix, jobs[n]
  end
  redis.call('HSET', keys.held, unpack(fields))
  drop_head(list, head_is_right, #jobs, tokens_suffix)
  taken.by_list[#taken.by_list + 1] = {suffix, jobs}
  return more
end

-- Takes up to `allowed` jobs, with take_from_list or the like. Returns {{tag suffix, payloads}, ...},
-- their number, and whether the limit on bytes was reached.
--
-- Reads  the suffix of a list's tokens, 1 if a list's head is on the right, an offset in [0, 1), and a count of groups. For each:
--        where its share starts and ends in [0, 1], the jobs that it is owed, and its lists' tag suffixes
local function take_jobs(allowed, take)
  if allowed == 0 then
    return {}, 0, false
  end
  tokens_suffix = read_text()
  local head_is_right, offset = read_flag(), read_number()
  local taken = new_reading()
  taken.by_list = {}

  -- A group empties each of its lists in turn.
  local function take_from_group(group, count)
    local total = math.min(taken.count + count, allowed)
    while group.next <= group.last and not take(KEYS[group.next], ARGV[group.next + group.to_suffix], taken, total, head_is_right) do
      group.next = group.next + 1
    end
  end

  local groups, key = {}, FIRST_LIST
  for i = 1, read_number() do
    local from, to, owed = read_number(), read_number(), read_number()
    local first, last = read_range()
    groups[i] = {from = from, to = to, owed = owed, next = key, last = key + last - first, to_suffix = first - key}
    key = groups[i].last + 1
  end

  -- After a failed trial the other lists come first, so that one list's bad jobs cannot hold the breaker open.
  if breaker.open_until and breaker.failed_list then
    local passed = false
    for _, group in ipairs(groups) do
      for index = group.next, group.last do
        if passed then
          take(KEYS[index], ARGV[index + group.to_suffix], taken, allowed, head_is_right)
        end
        passed = passed or KEYS[index] == breaker.failed_list
      end
    end
  end

  for _, group in ipairs(groups) do
    take_from_group(group, group.owed)
  end
  local shared = allowed - taken.count
  for _, group in ipairs(groups) do
    take_from_group(group, math.floor(shared * group.to + offset) - math.floor(shared * group.from + offset))
  end
  for _, group in ipairs(groups) do
    take_from_group(group, allowed)
  end
  return taken.by_list, taken.count, taken.bytes >= CHUNK_BYTES
end

