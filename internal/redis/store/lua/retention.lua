-- Records that a Queue shares the dead set, and what is known of its app's limit.
-- It forgets the Queues for which nobody has done so for too long.
--
-- KEYS   spare, the Queues by the millisecond of their last call, the apps' limits by Queue
-- ARGV   the Queue, how long it is remembered in ms,
--        its app's limit or '' if the caller does not know it, 1 to replace a stored limit,
--        the value that stands for a Queue with no such app
-- Reply  1

local queues, limits = KEYS[2], KEYS[3]
local queue, memory, limit, replace, no_app = read_text(), read_number(), read_text(), read_flag(), read_text()
local now = clock()

allow_writes(KEYS[1])
redis.call('ZADD', queues, string.format('%d', now), queue)
local stored = redis.call('HGET', limits, queue)
if limit ~= '' and (replace or not stored) then
  redis.call('HSET', limits, queue, limit)
elseif limit == '' and replace and stored == no_app then
  -- The Queue has had another handler.
  redis.call('HDEL', limits, queue)
end

for _, gone in ipairs(redis.call('ZRANGEBYSCORE', queues, '-inf', string.format('%d', now - memory), 'LIMIT', 0, 100)) do
  redis.call('HDEL', limits, gone)
  redis.call('ZREM', queues, gone)
end
return 1
