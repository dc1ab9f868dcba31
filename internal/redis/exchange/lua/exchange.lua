-- A worker's whole conversation with Redis: it renews its lease, settles the jobs
-- that it has finished, and takes new ones.
--
-- KEYS   those named below, then the lists in the order to try them
-- ARGV   read in order; Session.arguments writes them
-- Reply  {'fenced'} for a worker that has been recovered, {'late'} for a request
--        that has been overtaken, or else the table at the end

local keys = {
  spare = KEYS[1], record = KEYS[2], held = KEYS[3], leases = KEYS[4], signals = KEYS[5],
  settings = KEYS[6], running = KEYS[7], watcher = KEYS[8], doorbell = KEYS[9],
  gate = KEYS[10], successes = KEYS[11], failing = KEYS[12],
}
local FIRST_LIST = 13
-- A payload's size is unknown until it is read, so the first one read sizes the next chunk.
local MAX_CHUNK, MAX_BYTES = 256, 1048576
local WATCH_MS = 2500

local id, lease, lease_ms, number = read_text(), read_text(), read_number(), read_text()
local known_version, suspect, unheld = read_text(), read_text(), read_number()
local want, head_is_right = read_number(), read_number() == 1

-- This also fails on a replica, which could wrongly say that the worker is unknown.
allow_writes(keys.spare)
local record = redis.call('HMGET', keys.record, 'exchange', 'fenced')
if not record[1] or record[2] then
  return {'fenced'}
end
local step = tonumber(number) - tonumber(record[1])
if step < 0 then
  return {'late'}
end

-- The number is stored first, so that even a run that fails halfway is never repeated.
redis.call('HSET', keys.record, 'exchange', number, 'suspect', suspect)
local now = clock()
redis.call('ZADD', keys.leases, math.floor(now) + lease_ms, lease)
gate.open(keys, now)

local function publish_running()
  redis.call('HSET', keys.running, id, redis.call('HLEN', keys.held) + unheld)
end

-- Returns the tags of the jobs whose outcome could not be stored. They stay in flight.
local function settle()
  local first, last = read_range()
  if last >= first then
    redis.call('HDEL', keys.held, unpack(ARGV, first, last))
  end
  local blocked = {}
  for _ = 1, read_number() do
    local tag = read_text()
    local ours = redis.call('HEXISTS', keys.held, tag) == 1
    if read_change(ours) then
      redis.call('HDEL', keys.held, tag)
    elseif ours then
      blocked[#blocked + 1] = tag
    end
  end
  return blocked
end

local batches, taken, bytes, chunk = {}, 0, 0, 1

-- Moves up to `count` jobs from a list to the in-flight record. Returns false once the list is empty.
local function take(index, name, count)
  local list, suffix = KEYS[index], ' ' .. number .. ' ' .. name
  while count > 0 and bytes < MAX_BYTES do
    local asked = math.min(count, chunk)
    local found = try('LRANGE', list, head_is_right and -asked or 0, head_is_right and -1 or asked - 1) or {}
    local jobs, fields, n = {}, {}, 0
    while n < #found and bytes < MAX_BYTES do
      n = n + 1
      local job = found[head_is_right and #found + 1 - n or n]
      jobs[n], fields[2 * n - 1], fields[2 * n] = job, (taken + n) .. suffix, job
      bytes = bytes + #job
    end
    if n > 0 then
      redis.call('HSET', keys.held, unpack(fields))
      redis.call('LTRIM', list, head_is_right and 0 or n, head_is_right and -n - 1 or -1)
      batches[#batches + 1] = {name, jobs}
      taken, count = taken + n, count - n
      chunk = math.min(MAX_CHUNK, math.floor((MAX_BYTES - bytes) * taken / (bytes + 1)) + 1)
    end
    if #found < asked then
      return false
    end
  end
  return true
end

-- Each list gives its share, and then whatever the others could not.
local function take_all(allowed)
  local unspent = {}
  for index = FIRST_LIST, #KEYS do
    local name, share = read_text(), read_number()
    if taken < allowed and take(index, name, math.min(share, allowed - taken)) then
      unspent[#unspent + 1] = {index, name}
    end
  end
  for _, list in ipairs(unspent) do
    take(list[1], list[2], allowed - taken)
  end
end

-- One worker with room watches the lists, and the others wait for the doorbell. A
-- worker without room rings it if nobody is watching. Returns what this one should do.
local function next_role(has_room)
  local watcher = holder_of(keys.watcher, WATCH_MS)
  if has_room then
    if watcher and watcher ~= id then
      return 'listen'
    end
    redis.call('SET', keys.watcher, id, 'PX', WATCH_MS)
    return 'watch'
  end
  if watcher == id then
    redis.call('DEL', keys.watcher)
  end
  if (not watcher or watcher == id) and redis.call('EXISTS', keys.doorbell) == 0 then
    redis.call('RPUSH', keys.doorbell, 1)
    redis.call('PEXPIRE', keys.doorbell, WATCH_MS)
  end
  return 'work'
end

local blocked, role, wait, signal = {}, 'work', 0, false
if step > 0 then
  blocked = settle()
  for _ = 1, read_number() do
    read_writes(true)
  end
  gate.report(read_number(), read_range())

  if gate.concurrency > 0 then
    publish_running()
  end
  local allowed
  allowed, wait = gate.allow(want)
  take_all(allowed)
  gate.spend(taken)
  if taken < allowed then
    wait = 0
  end
  role = next_role(taken < want and bytes < MAX_BYTES)
  signal = try('RPOP', keys.signals)
end
publish_running()

return {
  step == 1 and 'ok' or 'compare',
  -- After a lost reply or a failover, the worker compares the record with what it holds.
  step == 1 and blocked or redis.call('HKEYS', keys.held),
  batches, role, math.ceil(wait), math.floor(now * 1000), signal or '', warning,
  gate.version or '',
  gate.version and gate.version ~= known_version and redis.call('HGET', keys.settings, 'json') or '',
  gate.open_until and 1 or 0,
}
