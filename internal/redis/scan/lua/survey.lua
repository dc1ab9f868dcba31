-- Reads chosen members of lists, or of sorted sets, until they make a chunk. It changes nothing.
--
-- KEYS   the collections
-- ARGV   'list' or 'zset', count, then for each member: the number of its key, from 1, and its rank
-- Reply  the first of those members, with nil for one that is no longer there

local is_list, readers = read_text() == 'list', {}

return collect(read_number(), function()
  local key = KEYS[read_number()]
  readers[key] = readers[key] or select(2, open(key, is_list))
  return readers[key](read_number()) or false
end)
