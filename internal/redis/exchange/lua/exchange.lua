-- A worker's whole conversation with Redis. It renews the lease, ends the jobs that
-- the worker has finished, lets a job that it holds start, and takes new ones.
--
-- KEYS   those named in keys.lua, then the lists of every group in ARGV
-- ARGV   worker id, lease member, lease in ms, this exchange's number
--        1 to reply with every tag in flight
--        the tag of the running suspect, the tag of one that asks to start, JSON of the tags of unrun jobs
--        JSON of the worker's capacity, or ''
--        what gate.open reads
--        count and tags of the jobs to acknowledge, then what read_change reads to count them in their batches
--        count, then for each other job that ends: its tag, its outcome.Ending and what read_change reads
--        count, then that many series of writes, which keep statistics
--        what keep_finished reads
--        what breaker.report reads
--        what lanes.report reads, if the Queue has lanes
--        permits that the worker holds, rate tokens that it gives back, jobs wanted
--        what take_jobs reads
-- Reply  {'unknown'} if Redis lacks this worker or its latest exchanges; {'fenced'} if it is being recovered;
--        {'late'} for a request that has been overtaken. These three change nothing. Otherwise {
--          'ok' and the tags whose outcome was refused, or 'compare' and every tag in flight;
--          {{tag suffix, payloads, their tickets if they have any}, ...}; 1 if the suspect may start; 1 if the job let through is a trial;
--          role; ms until the gate may let more through; the most jobs to hold ahead; 1 if the breaker is open;
--          Redis's time in microseconds; a signal or ''; warning;
--          the settings' version or ''; their JSON, if that is not the known version;
--          what lanes.reply returns, or {};
--          what cancels.close returns; 1 if cancelled jobs are owed their hooks
--        }

local id, lease, lease_ms, number = read_text(), read_text(), read_number(), read_text()
local compare = read_flag()
local suspect, asking, unrun = read_text(), read_text(), read_text()
local capacity = read_text()

-- This also fails on a replica, which could wrongly say that the worker is unknown.
allow_writes(keys.spare)
local record = redis.call('HMGET', keys.record, 'exchange', 'fenced', 'cancels')
if record[2] then
  return {'fenced'}
end
local step = record[1] and tonumber(number) - tonumber(record[1])
if not step or step > 1 then
  return {'unknown'}
end
if step < 0 then
  return {'late'}
end

local now = clock()
redis.call('ZADD', keys.leases, math.floor(now) + lease_ms, lease)
gate.open(now)
if record[3] then
  cancels.open()
end

-- Returns the tags of the jobs whose outcome could not be stored, which stay in flight, and which jobs have left.
local function end_jobs()
  local first, last = read_range()
  local acknowledged = last >= first and redis.call('HDEL', keys.held, unpack(ARGV, first, last)) or 0
  read_change(true)
  local refused, ended = {}, {first_ack = first, last_ack = last, all_acknowledged = acknowledged == last - first + 1, others = {}}
  for _ = 1, read_number() do
    local tag, ending = read_text(), read_text()
    local ours = redis.call('HEXISTS', keys.held, tag) == 1
    if read_change(ours and cancels.allow(tag, ending)) then
      redis.call('HDEL', keys.held, tag)
      ended.others[#ended.others + 1] = tag
    elseif ours then
      refused[#refused + 1] = tag
    end
  end
  return refused, ended
end

local refused, jobs, granted, trial, role, wait, signal = {}, {}, false, false, 'work', 0, false
if step == 0 then
  -- The reply was lost. The record says what it held.
  local last = redis.call('HMGET', keys.record, 'suspect', 'trial')
  granted, trial = asking ~= '' and last[1] == asking, last[2] == number
else
  -- The number is stored first, so that even a run that fails halfway is never repeated.
  -- The times of the last two exchanges tell recovery which of their jobs had already expired.
  redis.call('HSET', keys.record, 'exchange', number, 'suspect', suspect, 'unrun', unrun,
    number % 2 == 0 and 'even_at' or 'odd_at', math.floor(now))
  if capacity ~= '' then
    try('HSET', keys.capacity, id, capacity)
  end
  local ended
  refused, ended = end_jobs()
  for _ = 1, read_number() do
    read_writes(true)
  end
  keep_finished(now)
  breaker.report()
  if lanes then
    lanes.report(id, number, ended, compare)
  end

  gate.release(id, read_number(), read_number())
  local want = gate.bound_look_ahead(read_number())
  local allowed
  allowed, wait = gate.allow(want + (asking ~= '' and 1 or 0))
  granted = asking ~= '' and allowed > 0
  if granted then
    allowed = allowed - 1
    redis.call('HSET', keys.record, 'suspect', asking)
  end
  local taken, at_byte_limit
  jobs, taken, at_byte_limit = take_jobs(allowed, lanes and lanes.take or take_from_list)
  trial = gate.reserve(id, taken + (granted and 1 or 0))
  if trial then
    redis.call('HSET', keys.record, 'trial', number)
  end
  if taken < allowed then
    wait = 0
  end
  local has_room = taken < want and not at_byte_limit and (gate.known or not gate.version)
  if lanes then
    wait = lanes.close(wait, has_room)
  end
  role = next_role(id, has_room)
  signal = try('RPOP', keys.signals)
end

compare = compare or step == 0
return {
  compare and 'compare' or 'ok', compare and redis.call('HKEYS', keys.held) or refused,
  jobs, granted and 1 or 0, trial and 1 or 0,
  role, math.ceil(wait), gate.most_ahead, breaker.open_until and 1 or 0,
  math.floor(now * 1000), signal or '', warning,
  gate.version or '', gate.version and not gate.known and redis.call('HGET', keys.settings, 'json') or '',
  lanes and lanes.reply(role) or {},
  cancels.close(), redis.call('EXISTS', keys.hooks),
}
