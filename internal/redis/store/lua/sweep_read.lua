-- Reads a chunk of failure records, from an index or else from the floor.
--
-- KEYS   those of sweep_state.lua
-- ARGV   the index, the digest of the record before it (any text for index 0)
-- Reply  {} if that record is no longer there, or else
--        {now in microseconds, the bytes of that record, the index of the first one read, their digests,
--         the records with '' for an old one}

local from, previous_digest, previous = read_number(), read_text(), ''
if from > floor then
  previous = list_member(failed, from - 1)
  if not previous or redis.sha1hex(previous) ~= previous_digest then
    return {}
  end
  floor = math.max(floor, from - MARGIN)
end
from = math.max(from, floor)
keep_margin()
save()

local sums = {}
local records = collect(most_at(from), function(i)
  return list_member(failed, from + i)
end)
for i, record in ipairs(records) do
  sums[i] = redis.sha1hex(record)
  if from + i <= ceiling and redis.call('ZSCORE', digests, sums[i]) then
    records[i] = ''
  end
end
return {math.floor(clock() * 1000), #previous, from, sums, records}
