-- The tickets that wait for a permit. Most permits have one at most, and hold it themselves. A permit with
-- more holds SEVERAL and the turn last served, and its tickets are in a sorted set.
--
-- Each list's tickets are in an order of their own, since it is for the take to choose between lists. That order
-- is by age. Under fairness the keys take turns by weight instead, unless the rule keeps strict order.

local waiters = {}

local SEVERAL = '+'
local TURN_LENGTH = 16
-- The turns of a key with a weight of 1 are this far apart.
local ROUND = 1000000

local function has_several(permit)
  return #permit.waiter < CHAIN_AT
end

local function takes_turns(permit)
  return index.fair and not permit.rule.ordered
end

-- A member of the sorted set is the permit, the list, what orders the list's tickets, and the ticket.
local function member_for(permit, ticket)
  local order = takes_turns(permit) and sub(ticket, 1, SHARE_END) or sub(ticket, 1, ID_END) .. sub(ticket, JOB_FIRST, JOB_END)
  return permit.id .. order .. ' ' .. ticket
end

local function first_member(prefix)
  return starting_with(index.waiters, prefix, '1')[1]
end

local function ticket_in(member)
  return member and string.match(member, ' (.*)')
end

local function add_turn(permit, share)
  local turn = string.format('%016.0f', sub(permit.waiter, 2) + ROUND / shares.weight(share))
  redis.call('ZADD', index.waiter_turns, '0', permit.id .. sub(share, 1, ID_END) .. turn .. share)
end

local function add_to_set(permit, ticket)
  local share = sub(ticket, 1, SHARE_END)
  if takes_turns(permit) and not first_member(permit.id .. share) then
    add_turn(permit, share)
  end
  redis.call('ZADD', index.waiters, '0', member_for(permit, ticket))
end

function waiters.add(permit, ticket)
  local other = permit.waiter
  if not other or other == ticket then
    permit.waiter = ticket
    return
  end
  if not has_several(permit) then
    permit.waiter = SEVERAL .. '0'
    add_to_set(permit, other)
  end
  add_to_set(permit, ticket)
end

function waiters.remove(permit, ticket)
  if permit.waiter == ticket then
    permit.waiter = false
  elseif permit.waiter and has_several(permit) then
    redis.call('ZREM', index.waiters, member_for(permit, ticket))
    permit.waiter = first_member(permit.id) ~= nil and permit.waiter
  end
end

-- Returns the id of the first list with waiters after the given one, or of the first of all.
function waiters.next_list(permit, after)
  if not permit.waiter or not has_several(permit) then
    return permit.waiter and not after and sub(permit.waiter, 1, ID_END)
  end
  local from = '(' .. permit.id .. (after and after .. '~' or '')
  local member = redis.call('ZRANGE', index.waiters, from, '(' .. permit.id .. '~', 'BYLEX', 'LIMIT', '0', '1')[1]
  return member and sub(member, PERMIT_LENGTH + 1, PERMIT_LENGTH + ID_END)
end

-- Returns a list's oldest waiter.
function waiters.first(permit, list)
  local waiter = permit.waiter
  if waiter and has_several(permit) then
    return ticket_in(first_member(permit.id .. list))
  end
  return waiter and sub(waiter, 1, ID_END) == list and waiter
end

-- Removes the waiter of a list whose turn it is, and returns it.
function waiters.pop(permit, list)
  local turn = permit.waiter and has_several(permit) and takes_turns(permit) and starting_with(index.waiter_turns, permit.id .. list, '1')[1]
  local share = turn and sub(turn, -SHARE_END)
  local ticket = share and ticket_in(first_member(permit.id .. share)) or waiters.first(permit, list)
  if turn then
    redis.call('ZREM', index.waiter_turns, turn)
    permit.waiter = SEVERAL .. string.format('%.0f', math.max(sub(permit.waiter, 2) + 0, sub(turn, -SHARE_END - TURN_LENGTH, -SHARE_END - 1) + 0))
  end
  if ticket then
    waiters.remove(permit, ticket)
  end
  if share and permit.waiter and first_member(permit.id .. share) then
    add_turn(permit, share)
  end
  return ticket
end

