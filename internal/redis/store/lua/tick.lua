-- Enqueues a recurring job unless this tick or a later one has been enqueued.
-- The set of ticks has no expiry, so that Redis never evicts it. Release 0.1.0
-- knows only the marker, which has one.
--
-- KEYS   the recurring jobs by their last tick, this job's marker
-- ARGV   the job's name, the tick in epoch ms, how long a tick is remembered in ms, writes
-- Reply  1 if the job was enqueued

local name, tick, memory = read_text(), read_text(), read_text()
local function covers(last)
  return last and tonumber(last) >= tonumber(tick)
end
if covers(redis.call('ZSCORE', KEYS[1], name)) or covers(redis.call('GET', KEYS[2])) then
  return 0
end
if not read_writes(true) then
  return redis.error_reply(warning)
end
drop_lowest(KEYS[1], string.format('%d', clock() - memory), 2)
redis.call('ZADD', KEYS[1], tick, name)
redis.call('SET', KEYS[2], tick, 'PX', memory)
return 1
