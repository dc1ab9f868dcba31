-- Finds the sorted sets that have a member due within a second, or that cannot be read.
--
-- KEYS   the sets
-- Reply  their indexes, from 0

local soon, found = string.format('%.6f', clock() / 1000 + 1), {}
for i = 1, #KEYS do
  local due = try('ZRANGEBYSCORE', KEYS[i], '-inf', soon, 'LIMIT', 0, 1)
  if not due or #due > 0 then
    found[#found + 1] = i - 1
  end
end
return found
