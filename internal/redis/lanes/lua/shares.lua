-- Fairness. A share is one key's part of one list, and has used some slot time, divided by its weight.
-- The next job comes from the share that has used least. A list's time is that of the shares being
-- served: a share that was idle starts there, so it has no credit and no debt, and needs nothing stored.

local shares = {}

-- A running job counts as this many ms on top, so that a share cannot take every slot before any time has passed.
local LEAD_MS = 2000
-- Each share that joins moves the list's time by this much, which keeps them in order of arrival.
local JOIN_MS = 0.001
local TURN_END = ID_END + 18

local known_shares, changed_shares, list_times = {}, {}, {}

function shares.weight(id)
  return tonumber(redis.call('HGET', index.weights, sub(id, ID_END + 1, SHARE_END))) or 1
end

local function list_time(list)
  list_times[list] = list_times[list] or tonumber(redis.call('HGET', index.state, 'time:' .. list)) or 0
  return list_times[list]
end

local function raise_list_time(list, time)
  list_times[list] = math.max(list_time(list), time)
end

-- Returns a share, whose turn shares.settle will work out again. It has one while it has ready tickets.
function shares.change(id)
  local share = known_shares[id]
  if not share then
    local list = sub(id, 1, ID_END)
    local used, turn = string.match(redis.call('HGET', index.shares, id) or '', '(%S+) (%S+)')
    turn = turn ~= '-' and turn
    -- Its running jobs are counted as those of a permit are.
    share = {list = list, used = tonumber(used) or list_time(list), turn = turn, ready = turn, running = permits.named(id), weight = shares.weight(id)}
    known_shares[id] = share
  end
  changed_shares[id] = share
  return share
end

local function settle(id, share)
  local turn = false
  if share.ready then
    if not share.turn then
      raise_list_time(share.list, list_time(share.list) + JOIN_MS)
      share.used = math.max(share.used, list_time(share.list))
    end
    turn = share.list .. string.format('%018.3f', share.used + share.running.count * LEAD_MS / share.weight) .. sub(id, ID_END + 1)
  end
  if share.turn and share.turn ~= turn then
    redis.call('ZREM', index.turns, share.turn)
  end
  if turn and share.turn ~= turn then
    redis.call('ZADD', index.turns, '0', turn)
  end
  share.turn = turn
  if not turn and share.running.count == 0 then
    -- Without this, a stream of keys with one job each would never let the time reach a share that has many.
    local time = list_time(share.list)
    raise_list_time(share.list, time + (share.used - time) / (redis.call('ZCARD', index.turns) + 1))
  end
end

function shares.settle()
  permits.read()
  for id, share in pairs(changed_shares) do
    settle(id, share)
  end
  changed_shares = {}
end

-- Returns the id of the share whose turn it is, and moves the list's time up to it.
function shares.first(list)
  shares.settle()
  local turn = starting_with(index.turns, list, '1')[1]
  local id = turn and list .. sub(turn, TURN_END + 1)
  if id then
    raise_list_time(list, shares.change(id).used)
  end
  return id
end

-- Reads  a count of values: shares, each followed by the ms of slot time that it has used
function shares.charge()
  local first, last = read_range()
  local most_used = {}
  for i = first, index.fair and last or 0, 2 do
    local share = shares.change(ARGV[i])
    share.used = share.used + ARGV[i + 1] / share.weight
    most_used[share.list] = math.max(most_used[share.list] or 0, share.used)
  end
  -- Time that nobody else was waiting for is no debt.
  for list, used in pairs(most_used) do
    if not shares.first(list) then
      raise_list_time(list, used)
    end
  end
end

function shares.write()
  shares.settle()
  local stored, idle = {}, {}
  for id, share in pairs(known_shares) do
    if share.turn or share.running.count > 0 then
      local n = #stored
      stored[n + 1], stored[n + 2] = id, string.format('%.3f %s', share.used, share.turn or '-')
    else
      idle[#idle + 1] = id
    end
  end
  change_hash(index.shares, stored, idle)
  for list, time in pairs(list_times) do
    redis.call('HSET', index.state, 'time:' .. list, string.format('%.3f', time))
  end
end

