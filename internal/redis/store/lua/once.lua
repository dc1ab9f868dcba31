-- Enqueues a job unless its marker already holds this number or a higher one.
--
-- KEYS   marker
-- ARGV   number, the marker's life in ms, writes
-- Reply  1 if the job was enqueued

local number, life = read_text(), read_text()
local marked = tonumber(redis.call('GET', KEYS[1]))
if marked and marked >= tonumber(number) then
  return 0
end
if not read_writes(true) then
  return redis.error_reply(warning)
end
redis.call('SET', KEYS[1], number, 'PX', life)
return 1
