-- Gives a new score to those of some members that are still in a sorted set.
--
-- KEYS   spare, the set
-- ARGV   the score, count, members
-- Reply  1

allow_writes(KEYS[1])
local score = read_text()
local first, last = read_range()
for i = first, last do
  redis.call('ZADD', KEYS[2], 'XX', score, ARGV[i])
end
return 1
