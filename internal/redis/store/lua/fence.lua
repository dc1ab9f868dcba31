-- Shuts a worker out for good, so that its jobs can be moved. A worker that has
-- renewed its lease since it was listed is left alone, unless it is leaving.
--
-- KEYS   spare, record, held, leases
-- ARGV   lease member, 1 if the worker itself asks
-- Reply  {} or {process JSON, the suspect's tag, tags in flight}

local expiry = redis.call('ZSCORE', KEYS[4], ARGV[1])
if not expiry or (ARGV[2] ~= '1' and tonumber(expiry) > clock()) then
  return {}
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'fenced', 1)
local record = redis.call('HMGET', KEYS[2], 'process', 'suspect')
return {record[1] or '', record[2] or '', redis.call('HKEYS', KEYS[3])}
