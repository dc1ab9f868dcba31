-- Says what keeps each of some jobs in the lanes from starting. It changes nothing. It pretends
-- to start jobs as sample.lua does, so that those which lack only a slot are the ones counted there.
--
-- KEYS   the lanes' state
-- ARGV   the layout's version; a count of values: ids of jobs, each followed by its lane
-- Reply  for each job {'concurrency', 'rate', 'earlier', or '' if it lacks only a slot; the permit; the rate's next start in ms}.
--        It is empty if the lanes have another layout.

if not index.open(KEYS[1], clock(), read_text()) then
  return {}
end
local first, last = read_range()
local asked, holds = {}, {}
for i = first, last, 2 do
  asked[#asked + 1] = ticket_for(ARGV[i + 1], ARGV[i])
  permits.in_text(sub(asked[#asked], FIRST_PERMIT))
end

local function lacked(needs)
  for _, permit in ipairs(needs) do
    if permit.rule.limit > 0 and permit.count >= permit.rule.limit then
      return {'concurrency', permit.id, 0}
    elseif not permits.has_room(permit) then
      return {'rate', permit.id, math.ceil(permits.next_start(permit))}
    end
  end
end

for i, ticket in ipairs(asked) do
  holds[i] = lacked(permits.of(ticket)) or false
end

local startable, started, steps = {}, 0, 0
for _, ticket in ipairs(redis.call('ZRANGE', index.ready, 0, MAX_TICKETS - 1)) do
  local id, needs = sub(ticket, JOB_FIRST, JOB_END), permits.of(ticket)
  while #needs > 0 and id do
    -- A job that has been deleted by hand leaves its place in the chain.
    if redis.call('HEXISTS', index.jobs, id) == 1 then
      if not pretend_to_start(needs) then
        break
      end
      startable[id], started = true, started + 1
    end
    steps = steps + 1
    id = started < MAX_JOBS and steps < steps_left and redis.call('HGET', index.next, id)
  end
end

-- The permit that the jobs before this one would use up.
local function scarcest(needs)
  for _, permit in ipairs(needs) do
    if not permits.has_room(permit) then
      return permit
    end
  end
  return needs[1]
end

for i, ticket in ipairs(asked) do
  local needs = permits.of(ticket)
  if startable[sub(ticket, JOB_FIRST, JOB_END)] then
    holds[i] = {'', '', 0}
  elseif not holds[i] then
    local starts = redis.call('ZSCORE', index.ready, ticket) and pretend_to_start(needs)
    holds[i] = starts and {'', '', 0} or {'earlier', scarcest(needs).id, 0}
  end
end
return holds
