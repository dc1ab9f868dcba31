-- The part of exchange.lua that stops a fleet while too many jobs fail. gate.open fills in its settings and state.

local breaker = {}

-- The window moves in this many steps.
local BUCKETS = 10
-- Chance alone all but never makes failures run this far ahead of a share that they are under.
local MIN_EXCESS = 40

local function open_breaker(failed_list)
  breaker.open_until, breaker.failed_list = breaker.now + breaker.open_for, failed_list
  redis.call('HSET', keys.gate, 'open_until', breaker.open_until, 'failed_list', failed_list, 'excess', 0)
  redis.call('HDEL', keys.gate, 'on_trial')
  redis.call('DEL', keys.successes, keys.failing)
end

local function end_trial(result, list)
  if result == 'passed' then
    breaker.open_until = nil
    redis.call('HDEL', keys.gate, 'open_until')
  elseif result == 'failed' then
    open_breaker(list)
  elseif result == 'void' then
    breaker.open_until = breaker.now
    redis.call('HSET', keys.gate, 'open_until', breaker.now)
  end
end

-- Drops the buckets that have left the window, and adds up the rest. An expiry could have them evicted.
local function recent_successes(bucket)
  local counts, total = redis.call('HGETALL', keys.successes), 0
  for i = 1, #counts, 2 do
    if math.abs(bucket - tonumber(counts[i])) > BUCKETS then
      redis.call('HDEL', keys.successes, counts[i])
    else
      total = total + tonumber(counts[i + 1])
    end
  end
  return total
end

-- Returns how many of the jobs had not failed before within the window, and how many have failed in all.
local function count_failures(first, last)
  redis.call('ZREMRANGEBYSCORE', keys.failing, '-inf', breaker.now - breaker.window)
  local before = redis.call('ZCARD', keys.failing)
  breaker.excess = math.min(breaker.excess, before)
  local new = 0
  for i = first, last do
    new = new + redis.call('ZADD', keys.failing, breaker.now, ARGV[i])
  end
  return new, before + new
end

-- Reads  how a trial ended ('passed', 'failed', 'void' if it says nothing, or '' for none) and the key of its list,
--        the number of jobs that succeeded, and the count and ids of those that failed
function breaker.report()
  local trial, trial_list, succeeded = read_text(), read_text(), read_number()
  local first, last = read_range()
  local percent = breaker.failure_percent
  if percent == 0 then
    return
  end
  if breaker.open_until then
    return end_trial(trial, trial_list)
  end

  local bucket = math.floor(breaker.now / breaker.window * BUCKETS)
  if succeeded > 0 and redis.call('HINCRBY', keys.successes, bucket, succeeded) == succeeded then
    recent_successes(bucket)
  end
  local new, failures = 0, 0
  if last >= first then
    new, failures = count_failures(first, last)
  end
  -- The excess is how far the latest failures are ahead of their share. Unlike the
  -- window, it saves up no successes, so it sees an outage begin on a busy Queue.
  local excess = math.max(0, breaker.excess + new - succeeded * percent / math.max(100 - percent, 0.001))
  if failures > 0 then
    local jobs = failures + recent_successes(bucket)
    if jobs >= breaker.min_jobs and failures * 100 >= jobs * percent or excess >= math.max(MIN_EXCESS, 2 * breaker.min_jobs) then
      return open_breaker('')
    end
  end
  if failures > 0 or excess ~= breaker.excess then
    redis.call('HSET', keys.gate, 'excess', excess)
  end
end

