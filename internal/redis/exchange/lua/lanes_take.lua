-- The part of exchange.lua that moves jobs from the lanes to the worker's in-flight record.

local taking = {}

-- Takes up to `total - taken.count` jobs of one list. Returns their payloads and tickets, and false if there are no more.
function taking.from_list(list, suffix, taken, total, slack)
  local payloads, taken_tickets, fields, n = {}, {}, {}, 0
  local passed, unlinked, emptied, intakes, unlimited = {}, {}, {}, {}, 0

  local function has_room()
    return taken.count < total and taken.bytes < CHUNK_BYTES and steps_left > 0
  end

  -- A job that has been deleted by hand has no payload, and gives up its turn without spending it.
  local function start(ticket, id, needs, payload)
    for i = 1, #needs do
      local permit = needs[i]
      if permit.rule.ordered then
        waiters.remove(permit, ticket)
      end
      if payload then
        permits.spend(permit, slack)
      end
    end
    unlimited = unlimited + (#needs == 0 and 1 or 0)
    if not payload then
      steps_left = steps_left - 1
      return
    end
    n, taken.count, taken.bytes = n + 1, taken.count + 1, taken.bytes + #payload
    payloads[n], taken_tickets[n], passed[n], fields[2 * n - 1], fields[2 * n] = payload, ticket, id, ticket .. suffix, payload
    local intake = sub(id, 1, INTAKE_DIGITS)
    intakes[intake] = (intakes[intake] or 0) + 1
    if index.fair then
      local running = shares.change(sub(ticket, 1, SHARE_END)).running
      running.count = running.count + 1
    end
  end

  -- Starts the ticket's job if it still may. Returns the ticket of the next in its lane, if that one could start too.
  local function visit(ticket, id, needs, payload, next_id)
    local leads = tickets.can_hold_up_others(needs)
    local starts, follower = leads and not payload and redis.call('HEXISTS', index.leading, id) == 1 or tickets.may_start(ticket, needs), false
    if starts and leads then
      redis.call('HDEL', index.leading, id)
    end
    if not starts then
      steps_left = steps_left - 1
    else
      start(ticket, id, needs, payload)
      if next_id then
        unlinked[#unlinked + 1] = id
        local next_ticket = sub(ticket, 1, SHARE_END) .. next_id .. sub(ticket, CHAIN_AT)
        follower = tickets.issue(next_ticket, needs) and next_ticket
      elseif sub(ticket, CHAIN_AT, CHAIN_AT) == 'c' then
        emptied[#emptied + 1] = sub(ticket, 1, SHARE_END) .. sub(ticket, CHAIN_AT)
      end
    end
    for i = 1, #needs do
      if not needs[i].rule.ordered or starts and not payload then
        tickets.wake(needs[i])
      end
    end
    return follower
  end

  -- Visits the first few ready tickets with the prefix, oldest first, until `most` jobs are taken. Returns false if it has seen the last.
  local function take_round(prefix, most)
    tickets.write_ready()
    local size = math.min(most - taken.count, read_size(taken.count, taken.bytes))
    local ready = starting_with(index.ready, prefix, size + 1)
    local ids, needs, visited = {}, {}, 0
    for i = 1, math.min(size, #ready) do
      ids[i], needs[i] = sub(ready[i], JOB_FIRST, JOB_END), permits.in_text(sub(ready[i], FIRST_PERMIT))
    end
    if #ids == 0 then
      return false
    end
    permits.read()
    local found, next_ids = redis.call('HMGET', index.jobs, unpack(ids)), redis.call('HMGET', index.next, unpack(ids))

    local function is_next(ticket, rival)
      return taken.count < most and has_room() and not (rival and rival < ticket) and not (tickets.least_new and tickets.least_new < ticket)
    end
    repeat
      visited = visited + 1
      local follower = visit(ready[visited], ids[visited], needs[visited], found[visited], next_ids[visited])
      while follower and is_next(follower, ready[visited + 1]) do
        local id = sub(follower, JOB_FIRST, JOB_END)
        follower = visit(follower, id, needs[visited], redis.call('HGET', index.jobs, id), redis.call('HGET', index.next, id))
      end
      if follower then
        tickets.make_ready(follower)
      end
    until visited == #ids or not is_next(ready[visited + 1])
    redis.call('ZREM', index.ready, unpack(ready, 1, visited))
    return visited < #ready or tickets.least_new ~= nil
  end

  -- A share's turn is one job, unless there is room for every share to have several.
  local function take_turn()
    local share = shares.first(list)
    if share then
      local turn = math.max(1, math.floor((total - taken.count) / (2 * redis.call('ZCARD', index.turns))))
      local more = take_round(share, taken.count + turn)
      shares.change(share).ready = more
    end
    return share
  end

  local more = true
  while more and has_room() do
    if index.fair then
      more = take_turn()
    else
      more = take_round(list, total)
    end
  end
  call_with('HSET', keys.held, fields)
  call_with('HDEL', index.jobs, passed)
  call_with('HDEL', index.next, unlinked)
  call_with('HDEL', index.tails, emptied)
  for intake, count in pairs(intakes) do
    count_held(index.state, intake, -count)
  end
  count_unlimited(-unlimited)
  return payloads, taken_tickets, more
end

