-- The keys of a Queue's lanes, and the parts of a ticket. docs/redis-keys.md says what each key holds.
--
-- A held job is in one hash, under an id that rises. Everything else is an index of that hash. Each job
-- points to the next in its lane, and only the first has a ticket, which is either ready or waits for a
-- permit. So a job that is held costs nothing until its turn comes.

local sub = string.sub

-- A ticket is a share, a job's id, 'c' if the job is in its lane's chain, and permits.
-- A share and a permit each start with an id, of a list or of a rule.
local ID_END, SHARE_END, JOB_FIRST, JOB_END, CHAIN_AT, FIRST_PERMIT = 8, 20, 21, 36, 37, 38
local PERMIT_LENGTH = 20

local index = {}

-- One script does only so many steps that start no job, so that Redis stays responsive.
local steps_left = 2000

-- Reads the state. Returns false unless the lanes are open, under the given layout if there is one.
function index.open(lanes, now, layout)
  index.state, index.now = lanes, now
  for _, part in ipairs({'jobs', 'intakes', 'remaining', 'returned', 'next', 'tails', 'ready', 'weights', 'workers',
    'counts', 'rates', 'timers', 'waiter', 'waiters', 'waiter_turns', 'leading', 'deleted', 'shares', 'turns'}) do
    index[part] = lanes .. ':' .. part
  end
  local state = redis.call('HMGET', lanes, 'layout', 'fair', 'hold_until', 'staged')
  index.fair, index.hold_until, index.staged = state[2] == '1', tonumber(state[3]), state[4]
  return state[1] and (not layout or state[1] == layout)
end

-- From now on no job enters the lanes or starts from them, and no settings are published until they are empty.
function index.close()
  redis.call('HDEL', index.state, 'layout')
  redis.call('HSET', index.state, 'closing', 1)
end

-- Lua cannot pass a command more than some thousands of arguments. This many keeps pairs together.
local MAX_ARGUMENTS = 4000

local function call_with(command, key, arguments)
  for first = 1, #arguments, MAX_ARGUMENTS do
    redis.call(command, key, unpack(arguments, first, math.min(#arguments, first + MAX_ARGUMENTS - 1)))
  end
end

-- Redis searches a hash of up to some hundred short fields from end to end, until it has had one long field.
local MANY_VALUES, LONG_FIELD = 64, string.rep('-', 100)

-- Sets fields, each followed by its value, and removes others.
local function change_hash(key, set, removed)
  if #set > MANY_VALUES then
    redis.call('HSET', key, LONG_FIELD, '')
    removed[#removed + 1] = LONG_FIELD
  end
  call_with('HSET', key, set)
  call_with('HDEL', key, removed)
end

-- The first members of a sorted set without scores that start with the prefix.
local function starting_with(key, prefix, most)
  return redis.call('ZRANGE', key, '[' .. prefix, '(' .. prefix .. '~', 'BYLEX', 'LIMIT', '0', most)
end

local function ticket_for(lane, id)
  return sub(lane, 1, SHARE_END) .. id .. sub(lane, SHARE_END + 1)
end

-- Returns the list and the ids, in order, of a member of the intakes. An id is the intake's number and three more digits.
local function read_intake(member)
  local number, ids = sub(member, 1, INTAKE_DIGITS), {}
  local remaining = tonumber(redis.call('HGET', index.remaining, number)) or 0
  for place = 0, 999 do
    if #ids == remaining then
      break
    end
    local id = number .. string.format('%03d', place)
    steps_left = steps_left - 1
    if redis.call('HEXISTS', index.jobs, id) == 1 then
      ids[#ids + 1] = id
    end
  end
  return sub(member, INTAKE_DIGITS + 2), ids
end

-- Forgets every ticket, once there is no job for any.
function index.drop_tickets()
  drop_keys(index.next, index.tails, index.ready, index.timers, index.waiter, index.waiters, index.waiter_turns, index.leading,
    index.deleted, index.shares, index.turns)
end

