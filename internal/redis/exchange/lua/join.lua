-- Gives a worker its record and its lease: a new one, or one that Redis has lost or has only an older record of.
--
-- KEYS   those named in keys.lua
-- ARGV   lease member, lease in ms, the number of its last exchange, process JSON,
--        Redis's time in ms at its last exchange, or 0 for a new worker
-- Reply  -1 if the worker has been recovered, so that its jobs belong to others. Otherwise the
--        time in ms of the last exchange that Redis remembered, or 0 if it remembered none

local lease, lease_ms, number, process, last_seen = read_text(), read_number(), read_text(), read_text(), read_number()
allow_writes(keys.spare)
local now = math.floor(clock())
local record = redis.call('HMGET', keys.record, 'exchange', 'fenced')
if record[2] or redis.call('ZSCORE', keys.recovered, lease) then
  return -1
end
if not record[1] and last_seen > 0 and now - last_seen >= lease_ms then
  -- Release 0.1.0 leaves no note of a recovery. If Redis has been in reach throughout, it has lost nothing.
  local in_reach_since = tonumber(redis.call('HGET', keys.reach, 'since'))
  if in_reach_since and in_reach_since <= last_seen then
    return -1
  end
end

if not record[1] or tonumber(record[1]) < tonumber(number) then
  local expiry = record[1] and redis.call('ZSCORE', keys.leases, lease)
  redis.call('ZADD', keys.leases, now + lease_ms, lease)
  redis.call('HSET', keys.record, 'exchange', number, 'process', process, 'remembered', expiry and expiry - lease_ms or 0)
end
-- Release 0.1.0 does not remove a recovered worker's capacity.
for _, id in ipairs(try('HKEYS', keys.capacity) or {}) do
  if redis.call('HEXISTS', keys.running, id) == 0 then
    redis.call('HDEL', keys.capacity, id)
  end
end
return tonumber(redis.call('HGET', keys.record, 'remembered'))
