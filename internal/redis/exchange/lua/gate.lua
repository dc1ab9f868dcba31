-- The part of exchange.lua that holds a whole fleet back. A job needs a permit to
-- start: a place under the concurrency limit, a token of the rate and, while the
-- breaker is open, its trial. Taking a job reserves one, and the worker gives it back if the job does not start.
--
-- A job in a worker's look-ahead needs no place of its own, since it starts in the slot, and so the place, of one that has ended.

-- most_ahead is how many jobs the worker may hold beyond its slots. Only a rate lowers it.
local gate = {most_ahead = 1000000}

-- How often a worker that is held back asks again, when no time is known.
local RECHECK_MS = 100
-- How long a place is kept for a pod on trial after it has last asked.
local KEPT_MS = 3 * RECHECK_MS
-- How long a look-ahead is taken to last, which is far longer than a worker keeps a job that has not started.
local AHEAD_MS = 1000

-- Reads  the settings' version that the worker knows, 1 if they say paused, 1 if it may have a trial early,
--        the ms by which it may ask late without the fleet losing tokens, the longest hold on a concurrency limit,
--        its slots, and 1 if it is the pod of a rollout's trial
function gate.open(now)
  local known_version, paused, early_trial = read_text(), read_flag(), read_flag()
  local slack, longest_hold = read_number(), read_number()
  gate.slots, gate.on_trial = read_number(), read_flag()
  local s = redis.call('HMGET', keys.settings, 'version', 'concurrency', 'interval_ms',
    'failure_percent', 'min_jobs', 'window_ms', 'open_for_ms')
  gate.now, gate.version, gate.known = now, s[1], s[1] == known_version
  gate.paused, gate.early_trial, gate.slack, gate.longest_hold = paused, early_trial, slack, longest_hold
  gate.concurrency, gate.interval = tonumber(s[2]) or 0, tonumber(s[3]) or 0
  breaker.now, breaker.failure_percent, breaker.min_jobs = now, tonumber(s[4]) or 0, tonumber(s[5])
  breaker.window, breaker.open_for = tonumber(s[6]), tonumber(s[7])
  if gate.concurrency + gate.interval + breaker.failure_percent == 0 then
    return
  end

  -- A time further off than it could have been set is from before the clock stepped back, and has come.
  local function time_within(text, span)
    local time = tonumber(text)
    return time and (time > now + span + slack and now or time)
  end
  local g = redis.call('HMGET', keys.gate, 'held_until', 'next_start', 'open_until', 'failed_list', 'excess', 'ahead_until', 'kept_until')
  gate.held_until = time_within(g[1], longest_hold) or now
  gate.next_start = time_within(g[2], gate.interval) or now
  gate.ahead_until = time_within(g[6], AHEAD_MS) or now
  gate.kept_until = time_within(g[7], KEPT_MS) or now
  breaker.open_until = breaker.failure_percent > 0 and time_within(g[3], breaker.open_for)
  breaker.failed_list, breaker.excess = g[4], tonumber(g[5]) or 0
end

-- What a worker with so many permits counts for among the running jobs.
local function places_for(permits)
  if gate.concurrency > 0 then
    return math.min(permits, gate.slots)
  end
  return permits
end

local function tokens_due()
  return math.max(0, math.floor((gate.now - gate.next_start) / gate.interval) + 1)
end

-- Frees the permits of every job that has ended, or will not start: the worker says how many it still
-- holds, and how many tokens it has not used. Recovery frees a dead worker's by removing its count.
function gate.release(id, permits, tokens)
  gate.permits = permits
  if gate.concurrency > 0 then
    redis.call('HSET', keys.running, id, places_for(permits))
  end
  if gate.interval > 0 then
    gate.refunded = gate.known and tokens > 0
    local saved_ms = gate.now < gate.ahead_until and gate.slack / 2 or gate.slack
    gate.next_start = math.max(gate.next_start - (gate.refunded and tokens * gate.interval or 0), gate.now - saved_ms)
  end
end

-- Returns the wanted jobs less any look-ahead that the rate cannot spare. Jobs that are held ahead could all start at
-- once, so they have half of the tokens that the fleet may save, in equal parts for each worker, and gate.release
-- keeps only the other half. A quarter is always left for free slots, so a look-ahead keeps no token from one.
function gate.bound_look_ahead(wanted)
  if gate.interval == 0 then
    return wanted
  end
  local saved, free_slots = gate.slack / gate.interval, gate.slots - gate.permits
  local spare = math.max(0, tokens_due() - math.max(0, free_slots) - saved / 4)
  local part = saved / 2 / math.max(1, redis.call('HLEN', keys.running))
  gate.most_ahead = math.floor(math.min(part, math.max(0, -free_slots) + spare))
  return math.max(0, math.min(wanted, free_slots + gate.most_ahead))
end

-- Returns how many places this worker may take. A worker refills a place in the exchange that frees it, so
-- a pod on trial would never get one from a busy fleet. While it has none, the next that is freed is kept for it.
local function free_places(wanted)
  local free = gate.now < gate.held_until and 0 or gate.concurrency
  for _, places in ipairs(redis.call('HVALS', keys.running)) do
    free = free - tonumber(places)
  end
  local kept = gate.now < gate.kept_until
  if not gate.on_trial then
    return kept and free - 1 or free
  end
  if free <= 0 and gate.permits == 0 and wanted > 0 then
    redis.call('HSET', keys.gate, 'kept_until', gate.now + KEPT_MS)
  elseif kept and free > 0 and wanted > 0 then
    redis.call('HDEL', keys.gate, 'kept_until')
  end
  return free
end

-- Returns how many of the wanted permits there are, and the milliseconds until there may be more.
function gate.allow(wanted)
  -- A worker gets no job under settings that it has yet to read.
  if not gate.known then
    return 0, gate.version and 0 or RECHECK_MS
  end
  if gate.paused then
    return 0, RECHECK_MS
  end
  -- The Lua of `drover dev` miscompiles a call whose result is assigned to the last parameter.
  local want, wait = wanted, 0
  if breaker.open_until then
    if gate.now < breaker.open_until and not gate.early_trial then
      return 0, breaker.open_until - gate.now
    end
    want, wait = math.min(want, 1), RECHECK_MS
  end
  if gate.concurrency > 0 then
    local free = free_places(want)
    if free < places_for(gate.permits + want) - places_for(gate.permits) then
      want, wait = math.max(free, 0), RECHECK_MS
    end
  end
  if gate.interval > 0 then
    local tokens = tokens_due()
    if tokens < want then
      want, wait = tokens, gate.next_start + tokens * gate.interval - gate.now
    end
  end
  return want, wait
end

-- Gives the worker some new permits. Returns true if the new one is a trial.
function gate.reserve(id, new)
  local permits = gate.permits + new
  redis.call('HSET', keys.running, id, places_for(permits))
  if gate.interval > 0 and (new > 0 or gate.refunded) then
    redis.call('HSET', keys.gate, 'next_start', gate.next_start + new * gate.interval)
  end
  if gate.interval > 0 and new > 0 and permits > gate.slots then
    redis.call('HSET', keys.gate, 'ahead_until', gate.now + AHEAD_MS)
  end
  if new == 0 or not breaker.open_until then
    return false
  end
  -- A trial that never reports back is followed by another. Workers of level 1 need on_trial to report theirs.
  redis.call('HSET', keys.gate, 'open_until', gate.now + breaker.open_for, 'on_trial', 1)
  return true
end

