-- Every script starts with this. Redis does not roll back a script that fails
-- halfway, so scripts store a job in its new place before they remove it from
-- the old one. They never parse a payload.

-- Arguments are read in order.
local at = 0

local function read_text()
  at = at + 1
  return ARGV[at]
end

local function read_number()
  return tonumber(read_text())
end

local function read_flag()
  return read_text() == '1'
end

-- Skips a count and that many arguments, and returns their first and last index.
local function read_range()
  local count = read_number()
  at = at + count
  return at - count + 1, at
end

-- The latest error that the script survived, for the caller to log.
local warning = ''

-- Runs a command that may fail, such as on a key of the wrong type. Returns nil if it did.
local function try(command, key, ...)
  local reply = redis.pcall(command, key, ...)
  if type(reply) == 'table' and reply.err then
    warning = command .. ' ' .. key .. ': ' .. reply.err
    return nil
  end
  return reply or false
end

-- Reads a series of commands, and runs them if wanted. The first stores the job:
-- if it fails, the rest are skipped and the result is false.
local function read_writes(wanted)
  for i = 1, read_number() do
    local first, last = read_range()
    if wanted and try(unpack(ARGV, first, last)) == nil and i == 1 then
      wanted = false
    end
  end
  return wanted
end

-- In a format with a suffix for them, a second list has a token for each waiting job. Whoever adds jobs calls this.
local function add_tokens(list, suffix, count)
  for _ = 1, suffix == '' and 0 or count do
    try('RPUSH', list .. suffix, 1)
  end
end

-- Whoever removes jobs calls this. It goes by the jobs that are left, and so also clears what others have left behind.
local function trim_tokens(list, suffix)
  if suffix == '' then
    return
  end
  local jobs = redis.call('LLEN', list)
  if jobs == 0 then
    try('DEL', list .. suffix)
  else
    try('LTRIM', list .. suffix, 0, string.format('%d', jobs - 1))
  end
end

local function drop_head(list, head_is_right, count, tokens_suffix)
  redis.call('LTRIM', list, head_is_right and 0 or count, head_is_right and -count - 1 or -1)
  trim_tokens(list, tokens_suffix or '')
end

-- Deleting a large key would stall Redis, but UNLINK is not among the commands that a user must be allowed.
local function drop_keys(...)
  if type(redis.pcall('UNLINK', ...)) ~= 'number' then
    redis.call('DEL', ...)
  end
end

-- A held job's id starts with the number of its intake: the jobs that left a list together to be sorted.
local INTAKE_DIGITS = 13

-- Changes how many jobs of an intake are in a Queue's lanes. An intake is listed while it has any.
local function count_held(lanes, intake, by, list_name)
  local remaining = redis.call('HINCRBY', lanes .. ':remaining', intake, by)
  if remaining <= 0 then
    redis.call('HDEL', lanes .. ':remaining', intake)
    redis.call('ZREMRANGEBYSCORE', lanes .. ':intakes', intake, intake)
  elseif remaining == by then
    redis.call('ZADD', lanes .. ':intakes', intake, intake .. ' ' .. list_name)
  end
end

-- What can go with a job's outcome. Package outcome builds the calls.
local effects = {write = try}

-- Enqueues another job. If its list refuses it, it waits in the scheduled set.
function effects.enqueue(push, list, payload, list_names, list_name, scheduled, now, tokens_suffix)
  if try(push, list, payload) then
    try('SADD', list_names, list_name)
    add_tokens(list, tokens_suffix or '', 1)
  else
    try('ZADD', scheduled, now, payload)
  end
end

-- Moves a job from the head of its list, where it has just been stored, back to its place in the lanes, if they are open.
function effects.hold(lanes, id, list, head_index, list_name, tokens_suffix)
  if redis.call('HEXISTS', lanes, 'layout') == 1 and redis.call('HEXISTS', lanes .. ':jobs', id) == 0 then
    redis.call('HSET', lanes .. ':jobs', id, redis.call('LINDEX', list, head_index))
    count_held(lanes, string.sub(id, 1, INTAKE_DIGITS), 1, list_name)
    redis.call('HSET', lanes .. ':returned', id, list_name)
    drop_head(list, head_index == '-1', 1, tokens_suffix)
  end
end

-- Goes with taking a job out of the lanes by hand. If others wait behind its ticket, that is looked at soon.
function effects.unhold(lanes, id)
  count_held(lanes, string.sub(id, 1, INTAKE_DIGITS), -1)
  local ticket = redis.call('HGET', lanes .. ':leading', id)
  if ticket then
    redis.call('RPUSH', lanes .. ':deleted', ticket)
  end
end

-- Reads an outcome.Change, and carries it out if wanted. Every job ends here. The
-- caller removes the job from where it was if, and only if, the result is true.
local function read_change(wanted)
  local stored = read_writes(wanted)
  for _ = 1, read_number() do
    local first, last = read_range()
    if stored then
      effects[ARGV[first]](unpack(ARGV, first + 1, last))
    end
  end
  return stored
end

-- At maxmemory, Redis refuses a script whose first write could add data, and a
-- full Redis could never drain. Any earlier write lifts the check.
local function allow_writes(spare_key)
  redis.call('DEL', spare_key)
end

-- Who holds a key that lasts `life` ms, if anyone. It can only have longer to
-- live if the clock has stepped back, and then its holder may be long dead.
local function holder_of(key, life)
  return redis.call('PTTL', key) <= life and redis.call('GET', key)
end

-- Redis's clock, in epoch milliseconds with a fraction.
local function clock()
  local time = redis.call('TIME')
  return time[1] * 1000 + time[2] / 1000
end

-- A chunk is what one script reads, moves or deletes. It ends with the job that takes it past so many bytes.
local CHUNK_BYTES = 1048576

-- Returns what fetch(0), fetch(1) and so on return, until one returns nil, or there
-- are `most`, or they pass CHUNK_BYTES. Redis cannot tell a member's size without
-- reading it, and small ones may be followed by huge ones, so each fetch reads one.
-- The limit on time is for the Redis in `drover dev`, which sorts a set at every read.
local function collect(most, fetch)
  local found, bytes, deadline = {}, 0, nil
  for n = 1, most do
    local member = fetch(n - 1)
    if member == nil then
      break
    end
    found[n], bytes = member, bytes + (member and #member or 0)
    if bytes >= CHUNK_BYTES then
      break
    end
    if n % 32 == 0 then
      local now = clock()
      deadline = deadline or now + 100
      if now > deadline then
        break
      end
    end
  end
  return found
end

-- The member at an index of a list, or nil.
local function list_member(list, index)
  return redis.call('LINDEX', list, string.format('%d', index)) or nil
end

