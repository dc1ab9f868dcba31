-- Reads a chunk of entries of finished jobs. It changes nothing.
--
-- KEYS   a part
-- ARGV   the greatest age in ms, the time in microseconds of the newest entry wanted, most entries
-- Reply  {1 if more are left, {the entries, newest first, each after its time and a space}}

local total = younger_than(KEYS[1], read_number())
local first = later_than(KEYS[1], read_number())
local entries = collect(math.min(read_number(), total - first), function(n)
  local time = heading(KEYS[1], first + n)
  return string.format('%d ', time) .. list_member(KEYS[1], 2 * (first + n))
end)
return {first + #entries < total and 1 or 0, entries}
