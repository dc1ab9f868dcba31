-- Removes a collection's index entries once it is empty: a fenced worker's
-- record and lease, or a bucket's place in the schedule.
--
-- KEYS   spare, the collection
-- ARGV   count, then that many series of writes, as read_writes reads them
-- Reply  1 if it was empty

if redis.call('EXISTS', KEYS[2]) == 1 then
  return 0
end
allow_writes(KEYS[1])
for _ = 1, read_number() do
  read_writes(true)
end
return 1
