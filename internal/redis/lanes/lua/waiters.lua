-- The tickets that wait for a permit. Most permits have one at most, and hold it themselves. A permit with
-- more holds SEVERAL and the turn last served, and its tickets are in a sorted set: by their list's rank,
-- and then by age, or under fairness by a turn that goes round the keys by weight.

local waiters = {}

local SEVERAL = '+'
local ORDER_LENGTH = 19
-- The turns of one weight go up by this much.
local ROUND = 1000000

local function has_several(permit)
  return #permit.waiter < CHAIN_AT
end

local function add_to_set(permit, ticket)
  local order = sub(ticket, JOB_FIRST, JOB_END)
  if index.fair and not permit.rule.ordered then
    order = string.format('%016.0f', sub(permit.waiter, 2) + ROUND / shares.weight(ticket))
  end
  redis.call('ZADD', index.waiters, '0', permit.id .. sub(ticket, RANK_FIRST, RANK_END) .. order .. ticket)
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

function waiters.first(permit)
  local waiter = permit.waiter
  if not waiter or not has_several(permit) then
    return waiter
  end
  local member = starting_with(index.waiters, permit.id, '1')[1]
  permit.waiter = member and waiter or false
  return member and sub(member, PERMIT_LENGTH + ORDER_LENGTH + 1)
end

-- Removes the first waiter, and returns it.
function waiters.pop(permit)
  local waiter = permit.waiter
  if not has_several(permit) then
    permit.waiter = false
    return waiter
  end
  local members = starting_with(index.waiters, permit.id, '2')
  permit.waiter = members[2] ~= nil and SEVERAL .. sub(members[1], PERMIT_LENGTH + 4, PERMIT_LENGTH + ORDER_LENGTH)
  if members[1] then
    redis.call('ZREM', index.waiters, members[1])
    return sub(members[1], PERMIT_LENGTH + ORDER_LENGTH + 1)
  end
end

