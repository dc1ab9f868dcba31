-- Stores the digests of one more chunk of old failure records, if the floor is too near the end.
--
-- KEYS   those of sweep_state.lua
-- ARGV   none
-- Reply  the number of records by which the floor went down

keep_margin()
save()
return stored_floor - floor
