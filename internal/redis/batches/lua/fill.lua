-- One step in filling a batch. It may create the batch, add callbacks and jobs, and close it.
--
-- ARGV   the batch's key; 1 to create it; its parent's id or ''; its description
--        the membership of the job that is doing this, or ''
--        the filler's name, or '' to neither hold the batch open nor close it; 1 to close it for that filler
--        count, then for each callback: its event, its id, the command that pushes it, its list's key, its payload, the set
--          of list names, its list's name, the scheduled set. In the payload, the bytes 1, 2 and 3 stand for the
--          status, the time in seconds and the time in milliseconds
--        count, then for each series of jobs: their list's key, count and ids, what read_writes reads
-- Reply  'ok', or why nothing was done: 'missing', 'finished', 'cancelled', 'abandoned', 'repeated', 'deep' or 'wordy'

local MAX_DEPTH, MAX_DESCRIPTION = 100, 1000

local batches = load_batches()
local key, creating, parent_id, description = read_text(), read_flag(), read_text(), read_text()
local owner_group, owner_id, owner_key = string.match(read_text(), '^(%S+) (%S+) (.+)$')
local filler, closing = read_text(), read_flag()
local home, id = string.match(key, '^(.*)batch:([^:]*)$')
local adding = #ARGV > at + 2

-- A member that has not succeeded keeps its batch, and so all above it, from finishing.
local function owners_batch()
  local batch = nil
  if owner_key then
    batch = batches.read(owner_key)
  end
  if batch and batch.home == home and batches.has(batch, owner_group, owner_id) then
    return batch
  end
end

-- Returns why the batch takes no more members, or nil.
local function refusal(batch)
  if not batch then
    return 'missing'
  elseif batch.cancelled_by then
    return 'cancelled'
  elseif batch.success_at then
    return 'finished'
  elseif (batch.abandoned or batch.state == 'dead') and not (batch.key == owner_key and owners_batch()) then
    return batch.abandoned and 'abandoned' or 'finished'
  end
end

-- Returns why the batch cannot be created, or nil if it has been.
local function create()
  local batch = {key = key, home = home, id = id}
  if parent_id == '' then
    batches.stamp(batch, 'created_at')
    return nil
  end
  local parent = batches.relative(batch, parent_id)
  local refused = refusal(parent)
  if refused then
    return refused
  elseif batches.number(parent, 'depth') + 1 >= MAX_DEPTH then
    return 'deep'
  elseif owner_key and not closing and not owners_batch() then
    -- Another run of the job has counted, so nothing would give the child up if this one were killed.
    return 'repeated'
  end
  batches.stamp(batch, 'created_at')
  redis.call('HSET', key, 'parent', parent_id, 'depth', batches.number(parent, 'depth') + 1)
  batches.raise(parent, 'children', batches.add(parent, 'children:unrun', id))
  redis.call('RPUSH', parent.key .. ':children', id)
  if owner_key and not closing then
    local owners = batches.read(owner_key)
    redis.call('HSET', key, 'opened_in', owners.id, 'opened_by', owner_id)
    batches.raise(owners, 'opened', redis.call('SADD', owner_key .. ':opened:' .. owner_id, id))
  end
end

-- A batch knows the lists of its whole tree, so that the tools know whose it is and where to look.
local function note_list(first, list)
  local batch = first
  while batch and redis.call('SADD', batch.key .. ':lists', list) == 1 do
    batch = batches.relative(batch, batch.parent)
  end
end

-- Sidekiq Pro's users add callbacks after the jobs, by when the batch may have finished.
local function adds_only_callbacks()
  return filler == '' and ARGV[at + 2 + ARGV[at + 1] * (batches.CALLBACK_WORDS + 1)] == '0'
end

local function add_callbacks(batch)
  for _ = 1, read_number() do
    local event, first = read_text(), at + 1
    at = at + batches.CALLBACK_WORDS
    -- Ruby's Redis clients send a call again when its reply is lost.
    if not batch['callback:' .. ARGV[first]] then
      batches.set(batch, 'callback:' .. ARGV[first], event)
      redis.call('RPUSH', key .. ':on:' .. event, unpack(ARGV, first, at))
      batches.raise(batch, 'on:' .. event, 1)
      note_list(batch, ARGV[first + 2])
    end
  end
end

-- Returns whether Redis has stored them all.
local function add_jobs(batch)
  local stored = true
  for _ = 1, read_number() do
    local list = read_text()
    local first, last = read_range()
    stored = read_writes(stored)
    if stored then
      batches.raise(batch, 'jobs', batches.add(batch, 'jobs:unrun', unpack(ARGV, first, last)))
      note_list(batch, list)
    end
  end
  return stored
end

if #description > MAX_DESCRIPTION then
  return 'wordy'
end
if not adding and not creating then
  -- Closing must work at maxmemory, or the jobs that fill Redis could never call back.
  allow_writes(home .. 'spare')
end
local batch = batches.read(key)
local refused = nil
if creating and not batch then
  refused = create()
  batch = batches.read(key)
elseif batch and closing and not adding and not batch.abandoned and batches.number(batch, 'fillers') == 0 then
  return 'ok' -- The reply to an earlier call may have been lost.
else
  refused = refusal(batch)
end
if refused and not (refused == 'finished' and not creating and adds_only_callbacks()) then
  return refused
end

batches.stamp(batch, 'filled_at')
if description ~= '' then
  batches.set(batch, 'description', description)
end
add_callbacks(batch)
if batch.success_at then
  batches.call_back_late(batch)
end
local stored = add_jobs(batch)
if filler ~= '' and closing and stored then
  batches.close(batch, filler)
elseif filler ~= '' then
  batches.add(batch, 'fillers', filler)
end
batches.review(batch)
if creating then
  -- More go than come, so they do not pile up where only clients run.
  batches.expire(home, 2)
end
return stored and 'ok' or redis.error_reply(warning)
