-- Deletes some of the batches whose time is up.
--
-- ARGV   what their keys start with, most batches to delete
-- Reply  the number deleted

local home = read_text()
if redis.call('EXISTS', home .. 'batches:expiry') == 0 then
  return 0
end
allow_writes(home .. 'spare')
return load_batches().expire(home, read_number())
