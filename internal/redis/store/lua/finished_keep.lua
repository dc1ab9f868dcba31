-- Sets what is kept of a Queue's finished jobs. In the same step it deletes them, if they hold more than that.
--
-- KEYS   spare, settings, then the parts
-- ARGV   '', 'Arguments' or 'None'; 1 to leave alone settings that exist
-- Reply  1 if that is a change

local keep, kept = read_text(), redis.call('HGET', KEYS[2], 'keep_finished') or ''
if keep == kept or read_flag() and redis.call('HEXISTS', KEYS[2], 'version') == 1 then
  return 0
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'keep_finished', keep)
if keep == 'None' or kept == 'Arguments' then
  redis.call('DEL', unpack(KEYS, 3))
end
return 1
