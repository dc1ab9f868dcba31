-- Asks a worker to cancel some of its jobs. Each request is a field of its record, where
-- the worker's exchanges and its recovery both see it. An earlier request for a job stands.
--
-- KEYS   spare, record, held
-- ARGV   the start of a request's field, the request, then count and tags
-- Reply  for each tag, 1 if the request is stored, or 0 if the job has left or is being recovered

local prefix, request = read_text(), read_text()
local first, last = read_range()
allow_writes(KEYS[1])
local record = redis.call('HMGET', KEYS[2], 'exchange', 'fenced')
local stored = {}
for i = first, last do
  stored[#stored + 1] = 0
  if record[1] and not record[2] and redis.call('HEXISTS', KEYS[3], ARGV[i]) == 1 then
    stored[#stored] = 1
    if redis.call('HEXISTS', KEYS[2], prefix .. ARGV[i]) == 0 then
      redis.call('HSET', KEYS[2], 'cancels', 1, prefix .. ARGV[i], request)
    end
  end
end
return stored
