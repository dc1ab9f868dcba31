-- Reads a batch from the left end of a list.
--
-- KEYS   the list
-- ARGV   most members to read
-- Reply  members

return collect(read_number(), function(index)
  return list_member(KEYS[1], index)
end)
