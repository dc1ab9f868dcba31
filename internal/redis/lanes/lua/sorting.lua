-- Moves jobs from the lists into lanes. No script parses a payload, so it takes two steps: one stages jobs
-- and shows them to the caller, and the next links them as the caller says. Only one set of jobs is staged
-- at a time, which keeps their order. If its caller is slow, another is shown it too.

-- After a step, list_ids has the lists' ids by their keys, and is_done says that the lists are empty.
local sorting = {list_ids = {}, is_done = false}

local MAX_STAGED = 1000
local SHOW_AGAIN_MS = 250

-- What the caller is shown, as {list, the first of some ids in a row, their payloads}.
local shown_name, shown_staged, shown_returned = '', {}, {}

local function issue_all(new)
  local needs = {}
  for i = 1, #new do
    needs[i] = permits.in_text(sub(new[i], FIRST_PERMIT))
  end
  permits.read()
  for i = 1, #new do
    if tickets.issue(new[i], needs[i]) then
      tickets.make_ready(new[i])
    end
  end
end

-- Jobs that no rule limits are counted, for the autoscaler.
local function count_unlimited(by)
  if by ~= 0 then
    redis.call('HINCRBY', index.state, 'unlimited', by)
  end
end

-- Reports whether the caller had sorted some, even if another was quicker.
--
-- Reads  the name of the staged jobs or '', how many of them no rule limits, a count of values: ids, each
--        followed by the next in its lane; count and lanes; count and their first ids; count and their last ids
local function link_staged()
  local staged, unlimited = read_text(), read_number()
  local first_link, last_link = read_range()
  local first_lane, last_lane = read_range()
  local first_head = read_range()
  local first_tail = read_range()
  if staged ~= index.staged then
    return staged ~= ''
  end
  index.staged = false
  redis.call('HDEL', index.state, 'staged')
  if last_lane < first_lane then
    return true
  end

  local old_tails = redis.call('HMGET', index.tails, unpack(ARGV, first_lane, last_lane))
  local links, n, tails, new = {}, 0, {}, {}
  for i = 1, #old_tails do
    local lane, head = ARGV[first_lane + i - 1], ARGV[first_head + i - 1]
    if old_tails[i] then
      links[n + 1], links[n + 2], n = old_tails[i], head, n + 2
    else
      new[#new + 1] = ticket_for(lane, head)
    end
    tails[2 * i - 1], tails[2 * i] = lane, ARGV[first_tail + i - 1]
  end
  if last_link > first_link then
    redis.call('HSET', index.next, unpack(ARGV, first_link, last_link))
  end
  call_with('HSET', index.next, links)
  change_hash(index.tails, tails, {})
  count_unlimited(unlimited)
  issue_all(new)
  return true
end

-- Reads  a count of values: ids of jobs that have come back, each followed by its lane
local function link_returned()
  local first, last = read_range()
  local new, unlimited = {}, 0
  for i = first, last, 2 do
    if redis.call('HDEL', index.returned, ARGV[i]) == 1 then
      new[#new + 1] = ticket_for(ARGV[i + 1], ARGV[i])
      unlimited = unlimited + (#new[#new] < FIRST_PERMIT and 1 or 0)
    end
  end
  count_unlimited(unlimited)
  issue_all(new)
end

local function show_returned()
  local bytes = 0
  for i, id in ipairs(redis.call('HKEYS', index.returned)) do
    if i > MAX_STAGED or bytes >= CHUNK_BYTES then
      break
    end
    local payload = redis.call('HGET', index.jobs, id) or ''
    shown_returned[i], bytes = {redis.call('HGET', index.returned, id), id, {payload}}, bytes + #payload
  end
end

local function show_again(first_intake)
  for _, member in ipairs(redis.call('ZRANGEBYSCORE', index.intakes, first_intake, '+inf')) do
    local list, ids = read_intake(member)
    for _, id in ipairs(ids) do
      shown_staged[#shown_staged + 1] = {list, id, {redis.call('HGET', index.jobs, id)}}
    end
  end
end

local function stage(name, lists, head_is_right, tokens_suffix)
  local read, intake, first_intake = new_reading(), nil, nil
  for _, list in ipairs(lists) do
    local jobs = read_head(list.key, head_is_right, read, MAX_STAGED)
    if #jobs > 0 then
      -- Numbering by the clock keeps ids apart from those that workers still have when Redis has lost its data.
      intake = math.max((intake or tonumber(redis.call('HGET', index.state, 'last_intake')) or 0) + 1, math.floor(index.now))
      local number, fields, tens = string.format('%013.0f', intake), {}, ''
      for i = 1, #jobs do
        local unit = (i - 1) % 10
        if unit == 0 then
          tens = number .. string.format('%02d', (i - 1) / 10)
        end
        fields[2 * i - 1], fields[2 * i] = tens .. DIGITS[unit], jobs[i]
      end
      redis.call('HSET', index.jobs, unpack(fields))
      count_held(index.state, number, #jobs, list.name)
      drop_head(list.key, head_is_right, #jobs, tokens_suffix)
      first_intake = first_intake or number
      redis.call('HSET', index.state, 'last_intake', number, 'staged', name, 'staged_from', first_intake, 'shown_at', index.now)
      index.staged, shown_staged[#shown_staged + 1] = name, {list.name, fields[1], jobs}
    end
  end
end

local function show_staged_if_stuck()
  local staged = redis.call('HMGET', index.state, 'shown_at', 'staged_from')
  if math.abs(index.now - staged[1]) >= SHOW_AGAIN_MS then
    redis.call('HSET', index.state, 'shown_at', index.now)
    show_again(staged[2])
    shown_name = index.staged
  end
end

-- After a change of layout, running jobs count under the new rules once their workers have declared them.
-- After a loss of data nobody knows who those workers are, so the whole time has to pass.
local function is_on_hold(running, longest_hold)
  if not index.hold_until then
    return false
  end
  if index.now < index.hold_until and index.hold_until <= index.now + longest_hold then
    local workers, on_hold = redis.call('HGETALL', running), redis.call('HEXISTS', index.state, 'restored') == 1
    for i = 1, #workers, 2 do
      on_hold = on_hold or workers[i + 1] ~= '0' and redis.call('HEXISTS', index.workers, workers[i]) == 0
    end
    if on_hold then
      return true
    end
  end
  redis.call('HDEL', index.state, 'hold_until', 'restored')
  return false
end

-- Links what the caller has sorted, wakes the waiters whose time has come, and finds more to sort. Newly staged
-- jobs get the name. Returns whether nothing may start yet, whether the caller had sorted staged jobs, and whether it shows some.
--
-- Reads  what link_staged and link_returned read; 1 if a list's head is on the right; the suffix of its tokens; a count
--        of values: each list's key, name and id; the number of jobs in the lanes at which to stop staging, or 0 if the caller is not to sort
function sorting.step(name, running, longest_hold)
  local had_sorted = link_staged()
  link_returned()
  local head_is_right, tokens_suffix, lists = read_flag(), read_text(), {}
  local first, last = read_range()
  for i = first, last, 3 do
    lists[#lists + 1], sorting.list_ids[ARGV[i]] = {key = ARGV[i], name = ARGV[i + 1]}, ARGV[i + 2]
  end
  local most = read_number()
  tickets.wake_due()
  if is_on_hold(running, longest_hold) then
    return true
  end
  if most > 0 then
    show_returned()
  end
  if most > 0 and index.staged then
    show_staged_if_stuck()
  elseif not index.staged and redis.call('HLEN', index.jobs) < most then
    stage(name, lists, head_is_right, tokens_suffix)
    shown_name, sorting.is_done = index.staged or '', not index.staged
  end
  return false, had_sorted, shown_name ~= ''
end

-- Returns {the name of the staged jobs that are shown or '', those jobs, jobs that have come back}.
function sorting.shown()
  return {shown_name, shown_staged, shown_returned}
end

