-- Adds a point to a Queue's history, unless another has been added since the caller looked.
--
-- KEYS   spare, counters, then the history's points, minutes and deploys
-- ARGV   the time of the newest point that the caller saw or '', the new point's time, the keys' life in ms,
--        attempts and failures of stock workers to add to the counters;
--        the point's JSON, most points; 1 if its minute has begun already, the minute's JSON, most minutes;
--        the revision or '', most deploys
-- Reply  1 if it was added

local counters, points, minutes, deploys = KEYS[2], KEYS[3], KEYS[4], KEYS[5]
local seen, time, life = read_text(), read_text(), read_text()
local stock_finished, stock_failed = read_text(), read_text()

local function add(list, member, most)
  redis.call('LPUSH', list, member)
  redis.call('LTRIM', list, 0, most - 1)
end

if (redis.call('HGET', counters, 'recorded') or '') ~= seen then
  return 0
end
allow_writes(KEYS[1])
add(points, read_text(), read_number())
redis.call('HSET', counters, 'recorded', time)
if stock_finished ~= '0' then
  redis.call('HINCRBY', counters, 'finished', stock_finished)
  redis.call('HINCRBY', counters, 'failed', stock_failed)
end

if read_flag() then
  redis.call('LTRIM', minutes, 1, -1)
end
add(minutes, read_text(), read_number())

local revision = read_text()
if revision ~= '' and string.match(list_member(deploys, 0) or '', '^%d+ (.*)$') ~= revision then
  add(deploys, time .. ' ' .. revision, read_number())
end
for i = 3, 5 do
  redis.call('PEXPIRE', KEYS[i], life)
end
return 1
