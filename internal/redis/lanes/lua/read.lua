-- Reads held jobs in the order in which they were sorted. It changes nothing.
--
-- KEYS   the lanes' state
-- ARGV   the id after which to start, or ''; the most jobs to read
-- Reply  {1 if there may be more, {id, list, payload, ...}}

local after, most = read_text(), read_number()
index.open(KEYS[1], 0)
local found, bytes, intake = {}, 0, after == '' and '-inf' or sub(after, 1, INTAKE_DIGITS)
while steps_left > 0 or #found == 0 do
  local member = redis.call('ZRANGEBYSCORE', index.intakes, intake, '+inf', 'LIMIT', 0, 1)[1]
  if not member then
    return {0, found}
  end
  local list, ids = read_intake(member)
  for _, id in ipairs(ids) do
    if id > after then
      local n, payload = #found, redis.call('HGET', index.jobs, id)
      found[n + 1], found[n + 2], found[n + 3], bytes = id, list, payload, bytes + #payload
      if n + 3 >= 3 * most or bytes >= CHUNK_BYTES then
        return {1, found}
      end
    end
  end
  intake = '(' .. sub(member, 1, INTAKE_DIGITS)
end
return {1, found}
