-- Batches. Every script has this after the prelude, since any job that ends may be a
-- member. The Ruby gem runs it too. docs/redis-keys.md says what the keys hold.
--
-- A batch has three groups of members: its jobs, its child batches, and their callbacks.
-- Each member is in the set of its group and state until it succeeds. The counts are only
-- ever changed by what SADD and SREM report, so nothing is counted twice.

local function define_batches()
  local batches = {}
  local GROUPS, STATES = {'jobs', 'children', 'callbacks'}, {'unrun', 'failing', 'dead'}
  local EVENTS = {'death', 'complete', 'settled', 'success'}
  local DAY = 86400000
  -- How long a batch with no live member is kept. A dead member may be retried for as long as Sidekiq keeps it.
  local KEPT = {succeeded = DAY, dead = 180 * DAY, open = 30 * DAY}
  local CHILDREN_KEPT = 100
  local now = math.floor(clock())

  local function whole(number)
    return string.format('%d', number)
  end

  -- Returns the batch's fields, or nil if there is no such batch.
  function batches.read(key)
    local flat = redis.call('HGETALL', key)
    if #flat == 0 then
      return nil
    end
    local batch = {key = key}
    batch.home, batch.id = string.match(key, '^(.*)batch:([^:]*)$')
    for i = 1, #flat, 2 do
      batch[flat[i]] = flat[i + 1]
    end
    return batch
  end

  -- Returns another batch of the same tree, or nil.
  function batches.relative(batch, id)
    if id then
      return batches.read(batch.home .. 'batch:' .. id)
    end
  end

  function batches.set(batch, field, value)
    batch[field] = value
    redis.call('HSET', batch.key, field, value)
  end

  function batches.stamp(batch, field)
    batches.set(batch, field, whole(now))
  end

  function batches.number(batch, field)
    return tonumber(batch[field] or 0)
  end
  local number = batches.number

  function batches.raise(batch, field, by)
    if by ~= 0 then
      batch[field] = redis.call('HINCRBY', batch.key, field, whole(by))
    end
  end

  -- These change one of the batch's sets, and the field of the same name that has its size.
  function batches.add(batch, set, ...)
    local added = redis.call('SADD', batch.key .. ':' .. set, ...)
    batches.raise(batch, set, added)
    return added
  end

  function batches.remove(batch, set, ...)
    if number(batch, set) == 0 then
      return 0
    end
    local removed = redis.call('SREM', batch.key .. ':' .. set, ...)
    batches.raise(batch, set, -removed)
    return removed
  end

  -- Takes members out of their group, and returns how many were in it.
  function batches.release(batch, group, ids)
    local released = 0
    for _, state in ipairs(STATES) do
      if released < #ids then
        released = released + batches.remove(batch, group .. ':' .. state, unpack(ids))
      end
    end
    return released
  end

  -- SISMEMBER is not among the commands that a worker's user must be allowed.
  function batches.has(batch, group, id)
    for _, state in ipairs(STATES) do
      if batches.remove(batch, group .. ':' .. state, id) == 1 then
        batches.add(batch, group .. ':' .. state, id)
        return true
      end
    end
    return false
  end

  local function move(batch, group, ids, state)
    if state == 'succeeded' then
      batches.release(batch, group, ids)
      return
    end
    for _, id in ipairs(ids) do
      if state == 'retried' then
        if batches.remove(batch, group .. ':unrun', id) == 1 then
          batches.add(batch, group .. ':failing', id)
        end
      elseif batches.release(batch, group, {id}) == 1 then
        batches.add(batch, group .. ':' .. state, id)
        if state == 'dead' then
          batches.set(batch, 'died', '1')
        end
      end
    end
  end

  -- The state that the batch's least advanced member has, which is its own as a member of its parent.
  local function state_of(batch)
    if number(batch, 'fillers') > 0 then
      return 'unrun'
    end
    for _, state in ipairs(STATES) do
      for _, group in ipairs(GROUPS) do
        if number(batch, group .. ':' .. state) > 0 then
          return state
        end
      end
    end
    return batch.cancelled_by and 'dead' or 'succeeded'
  end

  local function tally(batch, group)
    local counts = {total = number(batch, group), succeeded = number(batch, group)}
    for _, state in ipairs(STATES) do
      counts[state] = number(batch, group .. ':' .. state)
      counts.succeeded = counts.succeeded - counts[state]
    end
    return counts
  end

  local function is_invalidated(first)
    local batch = first
    while batch and not batch.invalidated do
      batch = batches.relative(batch, batch.parent)
    end
    return batch and true
  end

  -- Returns the status that callbacks and tools are given. docs/batches.md describes it.
  function batches.describe(batch)
    local status = {
      id = batch.id, parent_id = batch.parent, description = batch.description,
      state = batch.state == 'succeeded' and 'succeeded' or batch.state == 'dead' and 'failed' or 'running',
      cancelled_by = batch.cancelled_by, abandoned = batch.abandoned and true, invalidated = is_invalidated(batch),
    }
    if number(batch, 'fillers') > 0 then
      status.state = 'open'
    end
    for _, group in ipairs(GROUPS) do
      status[group] = tally(batch, group)
    end
    for _, name in ipairs({'created', 'filled', 'changed', 'expires', unpack(EVENTS)}) do
      status[name .. '_at'] = tonumber(batch[name .. '_at'] or '')
    end
    -- Its parent takes it for a success, so as not to wait for it, but it may never have had all its members.
    if batch.abandoned and batch.success_at then
      status.state, status.success_at = 'failed', nil
    end
    return status
  end

  -- A callback is stored as its id, then the arguments of effects.enqueue but the time.
  batches.CALLBACK_WORDS = 7

  -- Enqueues an event's callbacks and forgets them, which is why each is enqueued once.
  local function call_back(batch, event, parent)
    if number(batch, 'on:' .. event) == 0 then
      return
    end
    local status, list = batches.describe(batch), batch.key .. ':on:' .. event
    status.event = event
    -- node-resque cannot remove a failure whose time ends with a zero.
    local seconds = string.format('%d.%03d1', math.floor(now / 1000), now % 1000)
    local blanks = {['\1'] = cjson.encode(status), ['\2'] = seconds, ['\3'] = whole(now)}
    local words = redis.call('LRANGE', list, 0, -1)
    for i = 1, #words, batches.CALLBACK_WORDS do
      local payload = string.gsub(words[i + 3], '[\1\2\3]', blanks)
      effects.enqueue(words[i + 1], words[i + 2], payload, words[i + 4], words[i + 5], words[i + 6], seconds)
      if parent then
        batches.raise(parent, 'callbacks', batches.add(parent, 'callbacks:unrun', words[i]))
      end
    end
    redis.call('DEL', list)
    batches.raise(batch, 'on:' .. event, -number(batch, 'on:' .. event))
  end

  local function fire_events(batch, parent)
    local state = batch.state
    local happened = {
      death = batch.died, complete = state ~= 'unrun', settled = state == 'dead' or state == 'succeeded', success = state == 'succeeded',
    }
    for _, event in ipairs(EVENTS) do
      if happened[event] and not batch[event .. '_at'] then
        batches.stamp(batch, event .. '_at')
      end
    end
    for _, event in ipairs(EVENTS) do
      if batch[event .. '_at'] then
        call_back(batch, event, parent)
      end
    end
  end

  local function has_live_members(batch)
    for _, group in ipairs(GROUPS) do
      if number(batch, group .. ':unrun') + number(batch, group .. ':failing') > 0 then
        return true
      end
    end
    return false
  end

  -- Keeps the batch in the right listing, and sets or lifts its expiry. Redis's own expiry would let it be evicted.
  local function index(batch)
    local finished, indexes = KEPT[batch.state], batch.home .. 'batches:'
    local kept = finished
    if not batch.parent then
      redis.call('ZADD', indexes .. (finished and 'finished' or 'unfinished'), whole(now), batch.id)
      redis.call('ZREM', indexes .. (finished and 'unfinished' or 'finished'), batch.id)
      if batch.state == 'succeeded' and batch.abandoned or not finished and not has_live_members(batch) then
        kept = KEPT.open
      end
    end
    if kept then
      batches.set(batch, 'expires_at', whole(now + kept))
      redis.call('ZADD', indexes .. 'expiry', batch.expires_at, batch.id)
    elseif batch.expires_at then
      batch.expires_at = nil
      redis.call('HDEL', batch.key, 'expires_at')
      redis.call('ZREM', indexes .. 'expiry', batch.id)
    end
  end

  local function shrink(batch)
    redis.call('DEL', batch.key .. ':on:death')
    redis.call('LTRIM', batch.key .. ':children', -CHILDREN_KEPT, -1)
  end

  -- Draws the consequences of a change to a batch, for it and for its ancestors.
  function batches.review(changed)
    local batch = changed
    while batch and not batch.success_at do
      local parent, before, state = batches.relative(batch, batch.parent), batch.state, state_of(batch)
      batch.state, batch.changed_at = state, whole(now)
      redis.call('HSET', batch.key, 'state', state, 'changed_at', batch.changed_at)
      index(batch)
      if number(batch, 'fillers') == 0 then
        fire_events(batch, parent)
      end
      if state == 'succeeded' then
        shrink(batch)
      end
      if parent and state ~= before then
        move(parent, 'children', {batch.id}, state)
      end
      if parent and batch.death_at and not parent.died then
        batches.set(parent, 'died', '1')
      end
      batch = parent
    end
  end

  -- Enqueues the callbacks that a batch was given after it had succeeded.
  function batches.call_back_late(batch)
    local parent = batches.relative(batch, batch.parent)
    if parent and parent.success_at then
      parent = nil
    end
    fire_events(batch, parent)
    batches.review(parent)
  end

  -- Ends the filling of a batch, for one filler or for all.
  function batches.close(batch, filler)
    if filler then
      batches.remove(batch, 'fillers', filler)
    else
      redis.call('DEL', batch.key .. ':fillers')
      batches.raise(batch, 'fillers', -number(batch, 'fillers'))
    end
    if batch.opened_in and number(batch, 'fillers') == 0 then
      local owners_batch = batches.relative(batch, batch.opened_in)
      if owners_batch then
        batches.raise(owners_batch, 'opened', -redis.call('SREM', owners_batch.key .. ':opened:' .. batch.opened_by, batch.id))
      end
    end
  end

  -- Gives up on a batch that will never be filled. Its jobs still count, but it never calls back.
  function batches.abandon(batch)
    batches.set(batch, 'abandoned', '1')
    for _, event in ipairs(EVENTS) do
      redis.call('DEL', batch.key .. ':on:' .. event)
    end
    batches.close(batch, nil)
  end

  -- A member that was killed while it filled a child would leave its batch stuck. Its next run makes another.
  local function abandon_children(key, ids)
    local batch = batches.read(key)
    if not batch or number(batch, 'opened') == 0 then
      return batch
    end
    for _, id in ipairs(ids) do
      for _, child_id in ipairs(redis.call('SMEMBERS', key .. ':opened:' .. id)) do
        local child = batches.relative(batch, child_id)
        if child then
          batches.abandon(child)
          batches.review(child)
        end
      end
    end
    return batches.read(key)
  end

  -- Gives members a new state: succeeded, failing, retried or dead. It ignores ids that are not members, or have succeeded.
  function batches.count(key, group, state, ids)
    local batch = abandon_children(key, ids)
    if batch then
      -- A cancelled batch refuses what a callback adds, and does not wait for its retries. It does wait for a job's
      -- to be cancelled, so that none runs after the batch has settled.
      local given_up = batch.cancelled_by and group == 'callbacks' and state ~= 'succeeded'
      move(batch, group, ids, given_up and 'dead' or state)
      batches.review(batch)
    end
  end

  -- Deletes a batch. Its parent no longer waits for it.
  function batches.drop(batch)
    batches.close(batch, nil)
    local keys = {batch.key, batch.key .. ':children', batch.key .. ':lists'}
    for _, group in ipairs(GROUPS) do
      for _, state in ipairs(STATES) do
        keys[#keys + 1] = batch.key .. ':' .. group .. ':' .. state
      end
    end
    for _, event in ipairs(EVENTS) do
      keys[#keys + 1] = batch.key .. ':on:' .. event
    end
    drop_keys(unpack(keys))
    for _, name in ipairs({'finished', 'unfinished', 'expiry'}) do
      redis.call('ZREM', batch.home .. 'batches:' .. name, batch.id)
    end
    if not KEPT[batch.state] then
      local parent = batches.relative(batch, batch.parent)
      if parent then
        batches.raise(parent, 'children', -batches.release(parent, 'children', {batch.id}))
        batches.review(parent)
      end
    end
  end

  -- Deletes at most so many batches whose time is up, and returns how many.
  function batches.expire(home, most)
    local ids = redis.call('ZRANGEBYSCORE', home .. 'batches:expiry', '-inf', whole(now), 'LIMIT', 0, most)
    for _, id in ipairs(ids) do
      batches.drop(batches.read(home .. 'batch:' .. id) or {key = home .. 'batch:' .. id, home = home, id = id})
    end
    return #ids
  end

  return batches
end

-- Defined at first use, so that a script that meets no batch pays nothing.
local defined_batches
local function load_batches()
  if not defined_batches then
    defined_batches = define_batches()
  end
  return defined_batches
end

-- Counts members in their batch. The key comes from a payload, so an error must not stop the script.
function effects.count(key, group, state, ...)
  local ok, problem = pcall(load_batches().count, key, group, state, {...})
  if not ok then
    warning = 'counting in ' .. key .. ': ' .. tostring(type(problem) == 'table' and problem.err or problem)
  end
end

