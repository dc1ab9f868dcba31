-- Deletes a chunk of the keys of unique jobs that have lapsed.
--
-- KEYS   the keys by the millisecond at which they lapse
-- ARGV   most keys to delete
-- Reply  the number deleted

return drop_lowest(KEYS[1], string.format('%d', clock()), read_number())
