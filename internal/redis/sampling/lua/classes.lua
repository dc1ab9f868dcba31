-- Replaces tallies of a Queue's classes, unless another worker has since the caller read them.
--
-- KEYS   spare, classes
-- ARGV   the writer that the caller saw or '', the caller's own name, the key's life in ms, then fields and their values
-- Reply  1 if they were replaced, now or by an earlier try of the same call

local seen, writer, life = read_text(), read_text(), read_text()
local last = redis.call('HGET', KEYS[2], 'writer') or ''
if last ~= seen then
  return last == writer and 1 or 0
end
allow_writes(KEYS[1])
redis.call('HSET', KEYS[2], 'writer', writer, unpack(ARGV, at + 1))
redis.call('PEXPIRE', KEYS[2], life)
return 1
