-- Reads a key that the caller may or may not have declared.
--
-- KEYS   none, or the key
-- ARGV   the key
-- Reply  1 if it exists, or else 0

return redis.call('EXISTS', ARGV[1])
