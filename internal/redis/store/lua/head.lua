-- Reads a chunk from the left end of a list.
--
-- KEYS   the list
-- ARGV   members to skip, most members to read
-- Reply  members

local skip, most = read_number(), read_number()
return collect(most, function(i)
  return list_member(KEYS[1], skip + i)
end)
