-- Reads a sample of the jobs in the lanes, of which any start is fair. It changes nothing.
--
-- KEYS   the lanes' state
-- ARGV   the most jobs to read
-- Reply  {id, list, payload, ...}

-- Intakes are read in so many runs, which are spread evenly once they cannot cover them all.
local RUNS, RUN_LENGTH = 20, 100
local GOLDEN_RATIO = 1.618033988749895
local MAX_PROBES = 10000

index.open(KEYS[1], 0)
local stride = math.max(RUN_LENGTH, math.floor(redis.call('ZCARD', index.intakes) / RUNS))
local intakes, numbers = {}, {}
for run = 0, RUNS - 1 do
  for _, member in ipairs(redis.call('ZRANGE', index.intakes, run * stride, run * stride + RUN_LENGTH - 1)) do
    intakes[#intakes + 1], numbers[#numbers + 1] = member, sub(member, 1, INTAKE_DIGITS)
  end
end
if #intakes == 0 then
  return {}
end

-- How many jobs come before each intake.
local before, total = {}, 0
for i, remaining in ipairs(redis.call('HMGET', index.remaining, unpack(numbers))) do
  before[i], total = total, total + (tonumber(remaining) or 0)
end

local function intake_of(rank)
  local low, high = 1, #before
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if before[middle] <= rank then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

local found, probes = {}, 0
collect(read_number(), function(n)
  local rank = math.floor((n + 1) * GOLDEN_RATIO % 1 * total)
  local i = intake_of(rank)
  -- Jobs that have left leave gaps, so the next one stands in.
  for place = rank - before[i], 999 do
    local id = numbers[i] .. string.format('%03d', place)
    local payload = redis.call('HGET', index.jobs, id)
    probes = probes + 1
    if payload then
      local last = #found
      found[last + 1], found[last + 2], found[last + 3] = id, sub(intakes[i], INTAKE_DIGITS + 2), payload
      return probes < MAX_PROBES and payload or nil
    end
  end
end)
return found
