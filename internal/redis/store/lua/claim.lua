-- Takes, renews or gives up a duty. Claims only save work and guard nothing,
-- so while a full Redis evicts them, every caller does the duty.
--
-- KEYS   spare, duty
-- ARGV   holder, life in ms (0 gives it up), 1 to take it from another holder
-- Reply  1 if the caller holds it, or else 0

local life = tonumber(ARGV[2])
local holder = holder_of(KEYS[2], life > 0 and life or math.huge)
if holder and holder ~= ARGV[1] and ARGV[3] ~= '1' then
  return 0
end
allow_writes(KEYS[1])
if life == 0 then
  redis.call('DEL', KEYS[2])
  return 0
end
redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2])
return 1
