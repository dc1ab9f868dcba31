-- Each part of a Queue's finished jobs is a list of entries, newest first, and each entry is followed by a heading.

-- Returns the entry's time in microseconds, then how many jobs, and how many bytes, the part had been given
-- before it and with it. All are 0 for a heading that is missing or damaged.
local function read_heading(text)
  local time, jobs_before, jobs, bytes_before, bytes = string.match(text or '', '^(%d+) (%d+) (%d+) (%d+) (%d+)$')
  return tonumber(time) or 0, tonumber(jobs_before) or 0, tonumber(jobs) or 0, tonumber(bytes_before) or 0, tonumber(bytes) or 0
end

