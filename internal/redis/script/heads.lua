-- Reading the jobs at the head of a list, within CHUNK_BYTES.

-- Redis cannot tell a payload's size without reading it, so one read has few jobs, and fewer
-- if those before were large. Reading them singly, as collect does, would halve a worker's speed.
local MAX_READ = 16
-- Turning a number into text costs a tenth of a job's time in Redis, so only every tenth place is.
local DIGITS = {[0] = '0', '1', '2', '3', '4', '5', '6', '7', '8', '9'}

-- What a script has read of the jobs so far.
local function new_reading()
  return {count = 0, bytes = 0}
end

local function read_size(count, bytes)
  return math.max(1, math.min(MAX_READ, math.floor((CHUNK_BYTES - bytes) * count / (bytes + 1)) + 1))
end

-- Returns the first jobs of a list, until the reading has `total`, and false if the list has no more.
local function read_head(list, head_is_right, reading, total)
  local jobs, n, more, before, bytes = {}, 0, true, reading.count, reading.bytes
  while more and before + n < total and bytes < CHUNK_BYTES do
    local asked = math.min(total - before - n, read_size(before + n, bytes))
    local first = head_is_right and -n - asked or n
    local found = try('LRANGE', list, string.format('%d', first), string.format('%d', first + asked - 1)) or {}
    local count = #found
    for i = 1, count do
      local job = found[head_is_right and count + 1 - i or i]
      n, bytes = n + 1, bytes + #job
      jobs[n] = job
      if bytes >= CHUNK_BYTES then
        break
      end
    end
    more = count == asked
  end
  reading.count, reading.bytes = before + n, bytes
  return jobs, more
end

