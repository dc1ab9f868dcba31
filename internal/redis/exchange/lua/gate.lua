-- The part of exchange.lua that holds a whole fleet back: pause, limits and the
-- circuit breaker. It reads and writes only the Queue's own keys.

local gate = {}

-- How often a worker that is held back asks again, when no time is known.
local RECHECK_MS = 100
-- How late a worker may ask without the fleet losing its share of the rate.
local RATE_SLACK_MS = 50
-- The breaker's window moves in this many steps.
local BUCKETS = 10

-- Reads a time that is at most `span` ahead. One further off is from before the clock stepped back, and has come.
local function read_time(text, span)
  local time = tonumber(text)
  return time and (time > gate.now + span + RATE_SLACK_MS and gate.now or time)
end

function gate.open(keys, now)
  local s = redis.call('HMGET', keys.settings, 'version', 'paused', 'concurrency', 'interval_ms',
    'failure_percent', 'min_jobs', 'window_ms', 'open_for_ms')
  gate.keys, gate.now = keys, now
  gate.version, gate.paused = s[1], s[2] == '1'
  gate.concurrency, gate.interval = tonumber(s[3]) or 0, tonumber(s[4]) or 0
  gate.failure_percent, gate.min_jobs = tonumber(s[5]) or 0, tonumber(s[6])
  gate.window, gate.open_for = tonumber(s[7]), tonumber(s[8])
  if gate.interval > 0 or gate.failure_percent > 0 then
    local g = redis.call('HMGET', keys.gate, 'next_start', 'open_until', 'on_trial', 'last_trial')
    gate.next_start = math.max(read_time(g[1], gate.interval) or now, now - RATE_SLACK_MS)
    gate.open_until = gate.failure_percent > 0 and read_time(g[2], gate.open_for)
    gate.on_trial, gate.last_trial = g[3], g[4]
  end
end

local function trip()
  gate.open_until = gate.now + gate.open_for
  redis.call('HSET', gate.keys.gate, 'open_until', gate.open_until)
  redis.call('HDEL', gate.keys.gate, 'on_trial')
  redis.call('DEL', gate.keys.successes, gate.keys.failing)
end

local function reset()
  gate.open_until = nil
  redis.call('HDEL', gate.keys.gate, 'open_until', 'on_trial', 'last_trial')
end

-- Drops the buckets that have left the window, and adds up the rest.
local function recent_successes(bucket)
  local counts, total = redis.call('HGETALL', gate.keys.successes), 0
  for i = 1, #counts, 2 do
    if math.abs(bucket - tonumber(counts[i])) > BUCKETS then
      redis.call('HDEL', gate.keys.successes, counts[i])
    else
      total = total + tonumber(counts[i + 1])
    end
  end
  return total
end

-- Tells the breaker how many jobs succeeded, and that those with the ids in ARGV[first..last] failed.
function gate.report(succeeded, first, last)
  if gate.failure_percent == 0 then
    return
  end
  local keys, failed = gate.keys, last >= first
  if gate.open_until then
    -- One job that fails two trials running says nothing about the others.
    if gate.on_trial and (succeeded > 0 or (failed and ARGV[last] == gate.last_trial)) then
      reset()
    elseif gate.on_trial and failed then
      redis.call('HSET', keys.gate, 'last_trial', ARGV[last])
      trip()
    end
    return
  end

  local bucket = math.floor(gate.now / gate.window * BUCKETS)
  if succeeded > 0 and redis.call('HINCRBY', keys.successes, bucket, succeeded) == succeeded then
    redis.call('PEXPIRE', keys.successes, 2 * gate.window)
    recent_successes(bucket)
  end
  if failed then
    -- A job counts once, however often it fails.
    for i = first, last do
      redis.call('ZADD', keys.failing, gate.now, ARGV[i])
    end
    redis.call('ZREMRANGEBYSCORE', keys.failing, '-inf', gate.now - gate.window)
    redis.call('PEXPIRE', keys.failing, gate.window)
    local failures = redis.call('ZCARD', keys.failing)
    local jobs = failures + recent_successes(bucket)
    if jobs >= gate.min_jobs and failures * 100 >= jobs * gate.failure_percent then
      trip()
    end
  end
end

-- Returns how many of the wanted jobs may start now, and the milliseconds until more may.
function gate.allow(want)
  if not gate.version or gate.paused then
    return 0, RECHECK_MS
  end
  local wait = 0
  if gate.open_until then
    if gate.now < gate.open_until then
      return 0, gate.open_until - gate.now
    end
    want, wait = math.min(want, 1), RECHECK_MS
  end
  if gate.concurrency > 0 then
    local free = gate.concurrency
    for _, held in ipairs(redis.call('HVALS', gate.keys.running)) do
      free = free - tonumber(held)
    end
    if free < want then
      want, wait = math.max(free, 0), RECHECK_MS
    end
  end
  if gate.interval > 0 then
    local starts = math.max(0, math.floor((gate.now - gate.next_start) / gate.interval) + 1)
    if starts < want then
      want, wait = starts, gate.next_start + starts * gate.interval - gate.now
    end
  end
  return want, wait
end

-- Records that jobs were taken.
function gate.spend(taken)
  if taken > 0 and gate.interval > 0 then
    redis.call('HSET', gate.keys.gate, 'next_start', gate.next_start + taken * gate.interval)
  end
  -- A trial that never reports back is followed by another.
  if taken > 0 and gate.open_until then
    redis.call('HSET', gate.keys.gate, 'open_until', gate.now + gate.open_for, 'on_trial', 1)
  end
end

