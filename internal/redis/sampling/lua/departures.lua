-- Counts the jobs that have left some lists, by how far each one's last job has moved since the last
-- call. Jobs that came and went in between are missed, so the count is the least that is certain.
--
-- KEYS   spare, the hash that keeps the count, and each list's length and last job; then the lists, whose heads are on the left
-- Reply  the count

-- Past so many new jobs, or bytes in the last one, the change in length has to do.
local MAX_SEARCHED, MAX_KEPT_BYTES = 100000, 65536

allow_writes(KEYS[1])
local state, departed = KEYS[2], 0
for i = 3, #KEYS do
  local list = KEYS[i]
  local length, before = redis.call('LLEN', list), redis.call('HMGET', state, 'length ' .. list, 'last ' .. list)
  local stayed = length
  if before[2] then
    local place = redis.call('LPOS', list, before[2], 'RANK', -1, 'MAXLEN', MAX_SEARCHED)
    stayed = place and place + 1 or math.max(0, length - MAX_SEARCHED)
  end
  departed = departed + math.max(0, (tonumber(before[1]) or 0) - stayed)

  local last = redis.call('LINDEX', list, -1)
  redis.call('HDEL', state, 'length ' .. list, 'last ' .. list)
  if last then
    redis.call('HSET', state, 'length ' .. list, length)
  end
  if last and #last <= MAX_KEPT_BYTES then
    redis.call('HSET', state, 'last ' .. list, last)
  end
end
local count = redis.call('HINCRBY', state, 'count', departed)
redis.call('EXPIRE', state, 3600)
return count
