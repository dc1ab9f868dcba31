-- Hands out the death hooks that cancelled jobs are owed, and hears what became of those handed out before.
-- A claim is a later score, so the hooks of a worker that dies fall due again by themselves.
--
-- KEYS   spare, the ids by when they may be claimed, the jobs by id
-- ARGV   a claim's length in ms, the most claims for one job, the number wanted
--        count and ids of those that are done, the same of those given back, the same of those still held
--        count, then that many series of writes
-- Reply  ids, what is stored for each or nil, and the ids of those that have been given up

local due, jobs = KEYS[2], KEYS[3]
local claim_ms, most_claims, want = read_number(), read_number(), read_number()
allow_writes(KEYS[1])
local now = math.floor(clock())

local function each_id(apply)
  local first, last = read_range()
  for i = first, last do
    if redis.call('ZSCORE', due, ARGV[i]) then
      apply(ARGV[i])
    end
  end
end

local function forget(id)
  redis.call('HDEL', jobs, id, id .. ':claims')
  redis.call('ZREM', due, id)
end

each_id(forget)
each_id(function(id)
  redis.call('HINCRBY', jobs, id .. ':claims', -1)
  redis.call('ZADD', due, 0, id)
end)
each_id(function(id)
  redis.call('ZADD', due, now + claim_ms, id)
end)
for _ = 1, read_number() do
  read_writes(true)
end

local ids, given_up = {}, {}
if want > 0 then
  ids = redis.call('ZRANGEBYSCORE', due, '-inf', now, 'LIMIT', 0, want)
end
local claimed = collect(#ids, function(i)
  local id = ids[i + 1]
  local stored = redis.call('HGET', jobs, id)
  -- The hooks may be what kills each worker that claims them.
  if not stored or redis.call('HINCRBY', jobs, id .. ':claims', 1) > most_claims then
    forget(id)
    given_up[#given_up + 1] = id
  else
    redis.call('ZADD', due, now + claim_ms, id)
  end
  return stored
end)
return {ids, claimed, given_up}
