-- The part of exchange.lua that moves jobs from the lists to the worker's in-flight record.

-- A payload's size is unknown until it is read, so those read so far size the next chunk.
local MAX_CHUNK, MAX_BYTES = 256, 1048576

-- Takes up to `allowed` jobs. Returns {{tag suffix, payloads}, ...}, their number, and whether the limit on bytes was reached.
--
-- Reads  1 if a list's head is on the right, an offset in [0, 1), and a count of groups. For each:
--        where its share starts and ends in [0, 1], the jobs that it is owed, and its lists' tag suffixes
local function take_jobs(allowed)
  if allowed == 0 then
    return {}, 0, false
  end
  local head_is_right, offset = read_flag(), read_number()
  local batches, taken, bytes, chunk = {}, 0, 0, 1

  -- Returns false once the list is empty.
  local function take_from_list(list, suffix, total)
    while taken < total and bytes < MAX_BYTES do
      local asked = math.min(total - taken, chunk)
      local found = try('LRANGE', list, head_is_right and -asked or 0, head_is_right and -1 or asked - 1) or {}
      local jobs, fields, n = {}, {}, 0
      while n < #found and bytes < MAX_BYTES do
        n = n + 1
        local job = found[head_is_right and #found + 1 - n or n]
        jobs[n], fields[2 * n - 1], fields[2 * n] = job, (taken + n) .. suffix, job
        bytes = bytes + #job
      end
      if n > 0 then
        redis.call('HSET', keys.held, unpack(fields))
        redis.call('LTRIM', list, head_is_right and 0 or n, head_is_right and -n - 1 or -1)
        batches[#batches + 1] = {suffix, jobs}
        taken = taken + n
        chunk = math.min(MAX_CHUNK, math.floor((MAX_BYTES - bytes) * taken / (bytes + 1)) + 1)
      end
      if #found < asked then
        return false
      end
    end
    return true
  end

  -- A group empties each of its lists in turn.
  local function take_from_group(group, count)
    local total = math.min(taken + count, allowed)
    while group.next <= group.last and not take_from_list(KEYS[group.next], ARGV[group.next + group.to_suffix], total) do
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
          take_from_list(KEYS[index], ARGV[index + group.to_suffix], allowed)
        end
        passed = passed or KEYS[index] == breaker.failed_list
      end
    end
  end

  for _, group in ipairs(groups) do
    take_from_group(group, group.owed)
  end
  local shared = allowed - taken
  for _, group in ipairs(groups) do
    take_from_group(group, math.floor(shared * group.to + offset) - math.floor(shared * group.from + offset))
  end
  for _, group in ipairs(groups) do
    take_from_group(group, allowed)
  end
  return batches, taken, bytes >= MAX_BYTES
end

