-- Takes one step towards a layout. Jobs that are held under another go back to the head of their lists, the latest first.
--
-- KEYS   spare, the lanes' state, settings, the set of list names
-- ARGV   ms for which nothing may start once the lanes are open; 1 to do nothing if the Queue has settings;
--        the layout's version, or '' for no lanes; what starts a list's key; the command that pushes to a list's head;
--        the suffix of a list's tokens; count and the state's other fields and values
-- Reply  1 if no more steps are needed

local hold_ms, restoring, layout, list_prefix, push = read_number(), read_flag(), read_text(), read_text(), read_text()
local tokens_suffix = read_text()
local first_field, last_field = read_range()
local has_settings = redis.call('HEXISTS', KEYS[3], 'version') == 1
if index.open(KEYS[2], clock(), layout) or restoring and has_settings then
  return 1
end
allow_writes(KEYS[1])
index.close()
if has_settings then
  -- If the caller stops halfway, these settings do not look as if they were in force.
  redis.call('HSET', KEYS[3], 'version', 'changing')
end

local bytes = 0
while steps_left > 0 and bytes < CHUNK_BYTES do
  local member = redis.call('ZRANGE', index.intakes, -1, -1)[1]
  if not member then
    break
  end
  local list, ids = read_intake(member)
  local returned, payloads = {}, {}
  while #returned < #ids and bytes < CHUNK_BYTES do
    local n = #returned + 1
    returned[n] = ids[#ids + 1 - n]
    payloads[n] = redis.call('HGET', index.jobs, returned[n])
    bytes = bytes + #payloads[n]
  end
  call_with(push, list_prefix .. list, payloads)
  add_tokens(list_prefix .. list, tokens_suffix, #payloads)
  try('SADD', KEYS[4], list)
  call_with('HDEL', index.jobs, returned)
  count_held(index.state, sub(member, 1, INTAKE_DIGITS), #returned == #ids and -1000 or -#returned)
end
if redis.call('EXISTS', index.intakes) == 1 then
  return 0
end

local last_intake = redis.call('HGET', index.state, 'last_intake')
index.drop_tickets()
drop_keys(index.state, index.remaining, index.returned, index.workers, index.counts)
if layout == '' then
  drop_keys(index.rates, index.weights)
  return 1
end
redis.call('HSET', index.state, 'layout', layout, 'last_intake', last_intake or 0, 'hold_until', index.now + hold_ms,
  unpack(ARGV, first_field, last_field))
if restoring then
  redis.call('HSET', index.state, 'restored', 1)
end
return 1
