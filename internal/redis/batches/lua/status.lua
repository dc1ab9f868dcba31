-- Describes batches.
--
-- ARGV   their keys
-- Reply  each one's status in JSON, or '' if there is no such batch

local batches, statuses = load_batches(), {}
for i, key in ipairs(ARGV) do
  local batch = batches.read(key)
  statuses[i] = ''
  if batch then
    statuses[i] = cjson.encode(batches.describe(batch))
  end
end
return statuses
