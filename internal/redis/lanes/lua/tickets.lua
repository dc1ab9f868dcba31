-- Where each ticket goes. A ready one holds no permit, so its job takes all of them at its start, or none.
--
-- A ticket waits for the first permit that it lacks. It also stays among the waiters of every permit
-- with a concurrency of 1, from first to last, so that no later job of its list can pass it.

local tickets = {}

local now_ready = {}

function tickets.make_ready(ticket)
  local n = #now_ready
  now_ready[n + 1], now_ready[n + 2] = '0', ticket
  if index.fair then
    shares.change(sub(ticket, 1, SHARE_END)).ready = true
  end
  if not tickets.least_new or ticket < tickets.least_new then
    tickets.least_new = ticket
  end
end

function tickets.write_ready()
  if tickets.least_new then
    call_with('ZADD', index.ready, now_ready)
    now_ready, tickets.least_new = {}, nil
  end
end

-- Reports whether the ticket's job could start now. If not, the ticket is left to wait.
function tickets.may_start(ticket, needs)
  for i = 1, #needs do
    local permit = needs[i]
    if permit.rule.ordered then
      if not permits.has_room(permit) or permit.waiter ~= ticket and waiters.first(permit, sub(ticket, 1, ID_END)) ~= ticket then
        return false
      end
    elseif not permits.has_room(permit) then
      waiters.add(permit, ticket)
      return false
    end
  end
  return true
end

-- Such a ticket may wait for one permit while others wait behind it for another. If its job is deleted, it has to go at once.
function tickets.can_hold_up_others(needs)
  return #needs > 1 and needs[1].rule.ordered
end

-- Brings in the ticket of a job that has become first in its lane, and reports whether it could start now.
function tickets.issue(ticket, needs)
  for i = 1, #needs do
    if needs[i].rule.ordered then
      waiters.add(needs[i], ticket)
    end
  end
  if tickets.can_hold_up_others(needs) then
    local id = sub(ticket, JOB_FIRST, JOB_END)
    redis.call('HSET', index.leading, id, ticket)
    if redis.call('HEXISTS', index.jobs, id) == 0 then
      return true
    end
  end
  return tickets.may_start(ticket, needs)
end

local function wake_list(permit, list)
  repeat
    local ticket = (permit.rule.ordered and waiters.first or waiters.pop)(permit, list)
    -- A ticket with only this permit needs no other check.
    if ticket and (#ticket < FIRST_PERMIT + PERMIT_LENGTH or tickets.may_start(ticket, permits.of(ticket))) then
      return tickets.make_ready(ticket)
    end
    steps_left = steps_left - 1
    if steps_left <= 0 then
      permit.timer = index.now
    end
  until not ticket or permit.rule.ordered or steps_left <= 0
end

-- Makes one waiter of each list ready, if the permit has room. Whoever takes that ticket wakes the next.
function tickets.wake(permit)
  local list = permit.waiter and permits.has_room(permit) and waiters.next_list(permit)
  while list do
    wake_list(permit, list)
    list = waiters.next_list(permit, list)
  end
end

-- Wakes the waiters whose rate has come due, and the tickets whose jobs have been deleted.
function tickets.wake_due()
  local due = redis.call('ZRANGEBYSCORE', index.timers, '-inf', index.now, 'LIMIT', 0, 1000)
  call_with('ZREM', index.timers, due)
  for i = 1, #due do
    due[i] = permits.named(due[i])
  end
  permits.read()
  for i = 1, #due do
    tickets.wake(due[i])
  end
  local deleted = redis.call('LRANGE', index.deleted, 0, 999)
  for i = 1, #deleted do
    tickets.make_ready(deleted[i])
  end
  if #deleted > 0 then
    drop_head(index.deleted, false, #deleted)
  end
end

-- Writes all that has changed. Returns the earliest timer that has been set, if any.
function tickets.write()
  tickets.write_ready()
  shares.write()
  return permits.write()
end

