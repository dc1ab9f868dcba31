-- The part of exchange.lua that moves jobs from the lists to the worker's in-flight record.

-- Redis cannot tell a payload's size without reading it, so one read has few jobs, and fewer
-- if those before were large. Reading them singly, as collect does, would halve a worker's speed.
local MAX_READ = 16
-- Turning a number into text costs a tenth of a job's time in Redis, so only every tenth place is.
local DIGITS = {[0] = '0', '1', '2', '3', '4', '5', '6', '7', '8', '9'}

-- What a script has read of the jobs so far.
local function new_reading()
  return {count = 0, bytes = 0, batches = {}}
end

local function read_size(count, bytes)
  return math.max(1, math.min(MAX_READ, math.floor((BATCH_BYTES - bytes) * count / (bytes + 1)) + 1))
end

-- Returns the first jobs of a list, until the reading has `total`, and false if the list has no more.
local function read_head(list, head_is_right, reading, total)
  local jobs, n, more, before, bytes = {}, 0, true, reading.count, reading.bytes
  while more and before + n < total and bytes < BATCH_BYTES do
    local asked = math.min(total - before - n, read_size(before + n, bytes))
    local first = head_is_right and -n - asked or n
    local found = try('LRANGE', list, string.format('%d', first), string.format('%d', first + asked - 1)) or {}
    local count = #found
    for i = 1, count do
      local job = found[head_is_right and count + 1 - i or i]
      n, bytes = n + 1, bytes + #job
      jobs[n] = job
      if bytes >= BATCH_BYTES then
        break
      end
    end
    more = count == asked
  end
  reading.count, reading.bytes = before + n, bytes
  return jobs, more
end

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
  drop_head(list, head_is_right, #jobs)
  taken.batches[#taken.batches + 1] = {suffix, jobs}
  return more
end

-- Takes up to `allowed` jobs, with take_from_list or the like. Returns {{tag suffix, payloads}, ...},
-- their number, and whether the limit on bytes was reached.
--
-- Reads  1 if a list's head is on the right, an offset in [0, 1), and a count of groups. For each:
--        where its share starts and ends in [0, 1], the jobs that it is owed, and its lists' tag suffixes
local function take_jobs(allowed, take)
  if allowed == 0 then
    return {}, 0, false
  end
  local head_is_right, offset = read_flag(), read_number()
  local taken = new_reading()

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
  return taken.batches, taken.count, taken.bytes >= BATCH_BYTES
end

