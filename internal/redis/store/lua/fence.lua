-- Shuts a worker out for good, so that its jobs can be moved. A worker that has
-- renewed its lease since it was listed is left alone, unless it is leaving.
--
-- KEYS   spare, record, held, leases, recovered
-- ARGV   lease member, 1 if the worker itself asks
-- Reply  {} or {
--          process JSON, the suspect's tag, JSON of the tags of unrun jobs, tags in flight,
--          the last exchange's number, the times in ms of the last even and odd ones, or 0
--        }

local REMEMBERED = 1000

local leaving, now = ARGV[2] == '1', clock()
local expiry = redis.call('ZSCORE', KEYS[4], ARGV[1])
if not expiry or (not leaving and tonumber(expiry) > now) then
  return {}
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'fenced', 1)
if not leaving then
  -- If the worker comes back, this tells it that its record was not simply lost.
  redis.call('ZREMRANGEBYRANK', KEYS[5], 0, -REMEMBERED)
  redis.call('ZADD', KEYS[5], math.floor(now), ARGV[1])
end
local record = redis.call('HMGET', KEYS[2], 'process', 'suspect', 'unrun', 'exchange', 'even_at', 'odd_at')
return {
  record[1] or '', record[2] or '', record[3] or '', redis.call('HKEYS', KEYS[3]),
  tonumber(record[4]) or 0, tonumber(record[5]) or 0, tonumber(record[6]) or 0,
}
