-- Says how many of a Queue's held jobs could start now, if there were slots. It changes nothing.
--
-- KEYS   the lanes' state
-- Reply  {jobs in the lanes, those of them that could start, 1 if some have yet to be sorted,
--         ms until a rate next lets one start or -1, the id of the oldest that no rule limits or ''}
--        The number that could start is an estimate past MAX_TICKETS keys.

local MAX_TICKETS, MAX_JOBS = 100, 300
-- A rate counts for the jobs that it would let start in this time.
local HORIZON_MS = 1000

local open = index.open(KEYS[1], clock())
local jobs = redis.call('HLEN', index.jobs)
if jobs == 0 or not open then
  return {jobs, 0, jobs > 0 and 1 or 0, -1, ''}
end

local function take_all(needs)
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

local ready, limited, oldest = redis.call('ZRANGE', index.ready, 0, MAX_TICKETS - 1), 0, ''
for _, ticket in ipairs(ready) do
  permits.in_text(sub(ticket, FIRST_PERMIT))
end
for _, ticket in ipairs(ready) do
  local id, needs = sub(ticket, JOB_FIRST, JOB_END), permits.of(ticket)
  if #needs == 0 then
    oldest = (oldest == '' or id < oldest) and id or oldest
  elseif take_all(needs) then
    limited = limited + 1
    while limited < MAX_JOBS and not needs[1].rule.ordered do
      id = redis.call('HGET', index.next, id)
      if not id or not take_all(needs) then
        break
      end
      limited = limited + 1
    end
  end
end
if #ready == MAX_TICKETS then
  limited = math.floor(limited * redis.call('ZCARD', index.ready) / MAX_TICKETS)
end

local unlimited = #ready > 0 and tonumber(redis.call('HGET', index.state, 'unlimited')) or 0
local timer = tonumber(redis.call('ZRANGE', index.timers, 0, 0, 'WITHSCORES')[2])
return {
  jobs, math.min(jobs, limited + math.max(0, unlimited)), (index.staged or redis.call('EXISTS', index.returned) == 1) and 1 or 0,
  timer and math.max(0, math.ceil(timer - index.now)) or -1, oldest,
}
