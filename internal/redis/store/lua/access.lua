-- Asks which commands the connection's user may run on a key. It runs none of them.
-- KEYS: the key.
-- ARGV: for each command, its name and how many arguments it needs.
-- Reply: the commands that are denied, or nil before Redis 7, which cannot tell.
if not redis.acl_check_cmd then
  return nil
end
local denied = {}
for i = 1, #ARGV, 2 do
  local call = {ARGV[i]}
  for _ = 1, tonumber(ARGV[i + 1]) do
    call[#call + 1] = KEYS[1]
  end
  -- A command that has been renamed away raises an error.
  local known, allowed = pcall(redis.acl_check_cmd, unpack(call))
  if not (known and allowed) then
    denied[#denied + 1] = ARGV[i]
  end
end
return denied
