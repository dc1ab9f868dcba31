-- Says how much is kept of a Queue's finished jobs. It changes nothing.
--
-- KEYS   counters, then the parts
-- ARGV   the greatest age in ms
-- Reply  {when they were last dropped, in ms, {for each part: {its jobs, the time of its oldest entry, 1 if older ones have gone}}}

local age, parts = read_number(), {}
for i = 2, #KEYS do
  local total = younger_than(KEYS[i], age)
  parts[i - 1] = {0, 0, 0}
  if total > 0 then
    local _, _, given = heading(KEYS[i], 0)
    local oldest, gone = heading(KEYS[i], total - 1)
    parts[i - 1] = {given - gone, oldest, gone > 0 and 1 or 0}
  end
end
return {tonumber(try('HGET', KEYS[1], 'finished_dropped') or '0') or 0, parts}
