-- Does for a Queue's lanes what no exchange does, and what one would if the Queue had a worker with room.
--
-- KEYS   spare, the lanes' state, running, settings
-- ARGV   the layout's version, the prefix of the workers' records, a name for staged jobs, the longest hold in ms,
--        what sorting.step reads
-- Reply  {1 if jobs were held that nothing would ever have started, else 0; what sorting.shown returns}

-- A rate's next start matters no longer than this after it has passed.
local KEEP_RATES_MS = 1000

local layout, record_prefix, name, longest_hold = read_text(), read_text(), read_text(), read_number()
if not index.open(KEYS[2], clock(), layout) then
  return {0, sorting.shown()}
end
allow_writes(KEYS[1])
local function any(...)
  return redis.call('EXISTS', ...) > 0
end

local gone = {}
for _, id in ipairs(redis.call('HKEYS', index.workers)) do
  if redis.call('HEXISTS', KEYS[3], id) == 0 then
    gone[#gone + 1] = id
  end
end
if #gone > 0 or redis.call('HEXISTS', index.state, 'recount') == 1 then
  call_with('HDEL', index.workers, gone)
  counts.recount(KEYS[3], record_prefix)
end
-- After the clock has stepped back, a timer must not last until it catches up.
local tidied = tonumber(redis.call('HGET', index.state, 'tidied'))
if tidied and tidied > index.now + KEEP_RATES_MS then
  for _, id in ipairs(redis.call('ZRANGE', index.timers, 0, -1)) do
    redis.call('ZADD', index.timers, 0, id)
  end
end
local on_hold = sorting.step(name, KEYS[3], longest_hold)
redis.call('HSET', index.state, 'tidied', index.now, 'sorting', (on_hold or index.staged or sorting.is_done) and 1 or 0)
tickets.write()
call_with('ZREM', index.rates, redis.call('ZRANGEBYSCORE', index.rates, '-inf', index.now - KEEP_RATES_MS, 'LIMIT', 0, 5000))

if not any(index.jobs) then
  -- Jobs that were deleted by hand have left their tickets.
  if any(index.ready, index.waiter) then
    index.drop_tickets()
    redis.call('HDEL', index.state, 'unlimited')
  end
elseif not index.staged and not any(index.ready, index.timers, index.counts, index.returned, index.deleted) then
  -- A key of the index has been lost. Whoever restores the settings puts the jobs back in their lists.
  index.close()
  redis.call('HDEL', KEYS[4], 'version')
  return {1, sorting.shown()}
end
return {0, sorting.shown()}
