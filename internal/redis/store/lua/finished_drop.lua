-- Deletes a Queue's finished jobs to free memory. The time that it leaves keeps workers from adding more for a while.
--
-- KEYS   counters, then the parts
-- ARGV   1 if a worker has just had jobs to add, that while in ms
-- Reply  1 if the time was left, which it is not for a Queue that has lost nothing

local withheld, pause, now = read_flag(), read_number(), clock()
-- This is also the write that lets a full Redis take the next.
local deleted = redis.call('DEL', unpack(KEYS, 2))
local last = tonumber(redis.call('HGET', KEYS[1], 'finished_dropped') or '0') or 0
if deleted == 0 and not withheld and math.abs(now - last) >= pause then
  return 0
end
redis.call('HSET', KEYS[1], 'finished_dropped', string.format('%d', now))
return 1
