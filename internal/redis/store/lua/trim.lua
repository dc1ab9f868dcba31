-- Deletes a chunk of the oldest dead jobs, and counts them.
--
-- KEYS   the dead set
-- ARGV   the score from which jobs stay, the number of jobs that stay in any case,
--        most jobs to delete, then the command that counts them, without its last word
-- Reply  the number deleted

local below, keep, most = read_text(), read_number(), read_number()
local count = drop_lowest(KEYS[1], below, math.min(most, redis.call('ZCARD', KEYS[1]) - keep))
if count > 0 then
  try(ARGV[4], ARGV[5], ARGV[6], count)
end
return count
