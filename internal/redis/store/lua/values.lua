-- Runs commands that each read one value, until the values make a chunk.
--
-- KEYS   none
-- ARGV   count, then for each command its length and its words
-- Reply  the values of the first commands, with nil for one that is missing

return collect(read_number(), function()
  return redis.call(unpack(ARGV, read_range()))
end)
