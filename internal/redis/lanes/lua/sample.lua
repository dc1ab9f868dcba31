-- Works out how many of a Queue's jobs could start now, if there were slots. It changes nothing.

local MAX_TICKETS, MAX_JOBS = 100, 300
-- A rate counts for the jobs that it would let start in this time.
local HORIZON_MS = 1000
-- Upkeep is taken to have stopped after this long.
local TIDY_LAPSES_MS = 2000

local function pretend_to_start(needs)
  for _, permit in ipairs(needs) do
    local rule = permit.rule
    local too_soon = rule.interval > 0 and permits.next_start(permit) > index.now + (permit.rate_changed and HORIZON_MS or 0)
    if too_soon or rule.limit > 0 and permit.count >= rule.limit then
      return false
    end
  end
  for _, permit in ipairs(needs) do
    permits.spend(permit, 0)
  end
  return true
end

-- Returns how many jobs could start that some rule limits, which is an estimate past MAX_TICKETS
-- keys, and the id of the oldest that none does.
local function look_at_ready()
  local ready, limited, oldest = redis.call('ZRANGE', index.ready, 0, MAX_TICKETS - 1), 0, ''
  for _, ticket in ipairs(ready) do
    permits.in_text(sub(ticket, FIRST_PERMIT))
  end
  local in_first_half
  for i, ticket in ipairs(ready) do
    in_first_half = i == MAX_TICKETS / 2 + 1 and limited or in_first_half
    local id, needs = sub(ticket, JOB_FIRST, JOB_END), permits.of(ticket)
    if #needs == 0 then
      oldest = (oldest == '' or id < oldest) and id or oldest
    end
    while #needs > 0 and id and pretend_to_start(needs) do
      limited = limited + 1
      id = limited < MAX_JOBS and not needs[1].rule.ordered and redis.call('HGET', index.next, id)
    end
  end
  if #ready == MAX_TICKETS then
    -- The first tickets may have used up a permit that the rest share, so only the later ones stand for those.
    limited = limited + math.floor((limited - in_first_half) * (redis.call('ZCARD', index.ready) - MAX_TICKETS) / (MAX_TICKETS / 2))
  end
  return limited, oldest
end

-- Returns {} for a Queue without lanes. Otherwise, of the jobs in the lanes and the given number in the lists:
-- {those that could start, the others, ms until a rate next lets one start or -1, the id of the oldest that no rule limits or ''}
local function sample_lanes(lanes, in_lists)
  if redis.call('EXISTS', lanes) == 0 then
    return {}
  end
  local open = index.open(lanes, clock())
  local jobs = redis.call('HLEN', index.jobs)
  local state = redis.call('HMGET', lanes, 'has_rules', 'unlimited', 'sorting', 'tidied')
  local limited, oldest = look_at_ready()
  local startable = jobs + in_lists
  if open and state[1] then
    -- Jobs that are about to be sorted may all turn out to be held.
    local soon_sorted = state[3] == '1' and math.abs(index.now - state[4]) < TIDY_LAPSES_MS
    local unsorted = in_lists + redis.call('HLEN', index.returned) + (index.staged and 1 or 0)
    startable = math.min(startable, limited + math.max(0, tonumber(state[2]) or 0) + (soon_sorted and 0 or unsorted))
  end
  local timer = tonumber(redis.call('ZRANGE', index.timers, 0, 0, 'WITHSCORES')[2])
  return {startable, jobs + in_lists - startable, timer and math.max(0, math.ceil(timer - index.now)) or -1, oldest}
end

