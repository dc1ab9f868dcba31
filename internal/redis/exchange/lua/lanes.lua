-- The part of exchange.lua for a Queue with fairness or limit rules, whose jobs pass through lanes.

local lanes = {}

-- How often a watcher asks again while it must not block on the lists, since others are to empty them.
local LANES_RECHECK_MS = 10

local are_open, may_take, earliest_timer = false, false, nil

-- Reads  the permits of the worker's jobs that their tags do not name, and the prefix of the workers' records
local function count_running(id, ended, in_doubt)
  local declared, record_prefix = read_text(), read_text()
  local stored = redis.call('HGET', index.workers, id)
  if declared ~= stored then
    redis.call('HSET', index.workers, id, declared)
  end
  if not stored or in_doubt or not ended.all_acknowledged then
    redis.call('HSET', keys.running, id, redis.call('HGET', keys.running, id) or 0)
    return counts.recount(keys.running, record_prefix)
  end
  counts.release(ARGV, ended.first_ack, ended.last_ack)
  counts.release(ended.others, 1, #ended.others)
  if declared ~= stored then
    counts.replace_declared(stored, declared)
  end
end

-- A token that has been kept too long is worthless, like any that the fleet did not use.
--
-- Reads  a count of values: tickets of jobs that did not start, each followed by the ms for which it kept its tokens
local function refund()
  local first, last = read_range()
  for i = first, last, 2 do
    for _, permit in ipairs(permits.of(ARGV[i])) do
      if permit.rule.interval > 0 and tonumber(ARGV[i + 1]) < permit.rule.interval + gate.slack then
        permits.refund(permit)
        tickets.wake(permit)
      end
    end
  end
end

-- Hears what the worker has to say, and sorts. With in_doubt, its record may have been changed behind the counts.
--
-- Reads  a count of the values that follow; the lanes' key; the layout's version;
--        what count_running, refund, shares.charge and sorting.step read
function lanes.report(id, number, ended, in_doubt)
  local first, last = read_range()
  at = first - 1
  are_open = index.open(read_text(), gate.now, read_text())
  if not are_open then
    at = last
    return
  end
  count_running(id, ended, in_doubt)
  refund()
  shares.charge()
  local on_hold, had_sorted, staged = sorting.step(id .. ' ' .. number, keys.running, gate.longest_hold)
  -- A job that has come back is before all in its lane. One that has just arrived may be owed the slot, which
  -- can wait one exchange to find out.
  may_take = not on_hold and redis.call('EXISTS', index.returned) == 0 and (had_sorted or not staged)
end

-- Does what take_from_list does.
function lanes.take(list_key, suffix, taken, total)
  if not may_take or not sorting.list_ids[list_key] then
    return false
  end
  local payloads, taken_tickets, more = taking.from_list(sorting.list_ids[list_key], suffix, taken, total, gate.slack)
  if #payloads > 0 then
    taken.by_list[#taken.by_list + 1] = {suffix, payloads, taken_tickets}
  end
  return more
end

-- Returns the ms for which the worker is held back, given the gate's.
function lanes.close(wait, has_room)
  if are_open then
    earliest_timer = tickets.write()
    if not has_room and wait == 0 and redis.call('EXISTS', index.ready) == 1 then
      ring_doorbell()
    end
  end
  return wait == 0 and not sorting.is_done and (may_take and LANES_RECHECK_MS or RECHECK_MS) or wait
end

-- Reply  {ms until this worker should exchange again, or -1; what sorting.shown returns}
function lanes.reply(role)
  local due = -1
  if are_open and (role == 'watch' or earliest_timer) then
    local timer = tonumber(redis.call('ZRANGE', index.timers, 0, 0, 'WITHSCORES')[2])
    -- The watcher sees to the timers, but cannot know of one that has just become the first.
    if timer and (role == 'watch' or earliest_timer <= timer + 1) then
      due = math.max(0, math.ceil(timer - index.now))
    end
  end
  return {steps_left <= 0 and 0 or due, sorting.shown()}
end

