-- A permit is one key's leave to start a job under one rule. Permits are read when first needed, and written at the end.

local permits = {}

local NO_RULE = {limit = 0, interval = 0}
local rules, known_permits, unread = {}, {}, {}

local function read_rule(id)
  local limit, interval = string.match(redis.call('HGET', index.state, id) or '', '(%S+) (%S+)')
  rules[id] = limit and {limit = tonumber(limit), interval = tonumber(interval), ordered = limit == '1'} or NO_RULE
  return rules[id]
end

-- The count and waiter of a permit that this returns are only right after permits.read.
function permits.named(id)
  local permit = known_permits[id]
  if not permit then
    local rule_id = sub(id, 1, ID_END)
    permit = {false, id = id, rule = rules[rule_id] or read_rule(rule_id), count = 0, waiter = false, stored_count = 0, stored_waiter = false}
    -- Most tickets need one permit, so it serves as the list of itself.
    permit[1], known_permits[id], unread[#unread + 1] = permit, permit, id
  end
  return permit
end

-- Returns the list of permits that a text names, one after another.
function permits.in_text(text)
  if #text == PERMIT_LENGTH then
    return known_permits[text] or permits.named(text)
  end
  local list = {}
  for first = 1, #text, PERMIT_LENGTH do
    list[#list + 1] = permits.named(sub(text, first, first + PERMIT_LENGTH - 1))
  end
  return list
end

function permits.read()
  local total = #unread
  if total == 0 then
    return
  end
  for first = 1, total, MAX_ARGUMENTS do
    local last = math.min(total, first + MAX_ARGUMENTS - 1)
    local counts = redis.call('HMGET', index.counts, unpack(unread, first, last))
    local waiters = redis.call('HMGET', index.waiter, unpack(unread, first, last))
    for i = 1, last - first + 1 do
      local count, waiter = counts[i], waiters[i]
      if count or waiter then
        local permit = known_permits[unread[first + i - 1]]
        count = count == '1' and 1 or tonumber(count) or 0
        permit.count, permit.stored_count, permit.waiter, permit.stored_waiter = count, count, waiter, waiter
      end
    end
  end
  unread = {}
end

function permits.of(ticket)
  local list = permits.in_text(sub(ticket, FIRST_PERMIT))
  permits.read()
  return list
end

-- When the rate next lets a job start. A time further off than the rule allows is from an older rule, or before the clock stepped back.
function permits.next_start(permit)
  if not permit.next_start then
    local stored = tonumber(redis.call('ZSCORE', index.rates, permit.id)) or index.now
    permit.next_start = math.min(stored, index.now + permit.rule.interval)
    permit.rate_changed = permit.next_start ~= stored
  end
  return permit.next_start
end

-- If only time stands in the way, this sets a timer for those who wait.
function permits.has_room(permit)
  local rule = permit.rule
  if rule.limit > 0 and permit.count >= rule.limit then
    return false
  end
  if rule.interval > 0 and permits.next_start(permit) > index.now then
    permit.timer = permit.next_start
    return false
  end
  return true
end

-- A start that is late by up to `slack` ms does not delay the next one.
function permits.spend(permit, slack)
  local rule = permit.rule
  if rule.limit > 0 then
    permit.count = permit.count + 1
  end
  if rule.interval > 0 then
    local due = permits.next_start(permit)
    permit.next_start, permit.rate_changed = (due < index.now - slack and index.now or due) + rule.interval, true
  end
end

function permits.refund(permit)
  if permits.next_start(permit) > index.now then
    permit.next_start, permit.rate_changed = math.max(index.now, permit.next_start - permit.rule.interval), true
  end
end

-- Returns the earliest timer that it has set, if any.
function permits.write()
  local counts, no_counts, waiters, no_waiters, rates, timers, earliest = {}, {}, {}, {}, {}, {}, nil
  local function add(pairs_of, first, second)
    local n = #pairs_of
    pairs_of[n + 1], pairs_of[n + 2] = first, second
  end
  for id, permit in pairs(known_permits) do
    local count, waiter = permit.count, permit.waiter
    if count ~= permit.stored_count then
      if count > 0 then
        add(counts, id, count == 1 and '1' or count)
      else
        no_counts[#no_counts + 1] = id
      end
    end
    if waiter ~= permit.stored_waiter then
      if waiter then
        add(waiters, id, waiter)
      else
        no_waiters[#no_waiters + 1] = id
      end
    end
    if permit.rate_changed then
      add(rates, permit.next_start, id)
    end
    if permit.timer and waiter then
      add(timers, permit.timer, id)
      earliest = math.min(earliest or permit.timer, permit.timer)
    end
  end
  change_hash(index.counts, counts, no_counts)
  change_hash(index.waiter, waiters, no_waiters)
  call_with('ZADD', index.rates, rates)
  call_with('ZADD', index.timers, timers)
  return earliest
end

