-- Changes one batch at a person's or the app's request.
--
-- ARGV   the batch's key, the name of one of the changes below, then its arguments
-- Reply  the change's number, or -1 if there is no such batch

local batches = load_batches()
local key = read_text()
local changes = {}

-- The batch takes no more members, and cannot succeed. Its jobs are for the caller to cancel.
function changes.cancel(batch, person)
  if batch.state ~= 'succeeded' then
    batches.set(batch, 'cancelled_by', person)
    batches.set(batch, 'died', '1')
    if batches.number(batch, 'fillers') > 0 then
      batches.abandon(batch)
    end
    batches.review(batch)
  end
end

function changes.uncancel(batch)
  if batch.cancelled_by then
    batch.cancelled_by = nil
    redis.call('HDEL', key, 'cancelled_by')
    batches.review(batch)
  end
end

-- Closes the batch in its producers' stead.
function changes.close(batch)
  if batches.number(batch, 'fillers') > 0 then
    batches.close(batch, nil)
    batches.review(batch)
  end
end

function changes.count(_, group, state, ...)
  batches.count(key, group, state, {...})
end

-- The rest are for Sidekiq Pro's API. An invalidated batch only says so to its jobs.
function changes.invalidate(batch)
  batches.set(batch, 'invalidated', '1')
end

-- For a producer that has failed halfway.
function changes.abandon(batch)
  if batches.number(batch, 'fillers') > 0 then
    batches.abandon(batch)
    batches.review(batch)
  end
end

function changes.has(batch, group, id)
  return batches.has(batch, group, id) and 1
end

-- The jobs still run, but are members no more. Returns how many were.
function changes.remove(batch, ...)
  local removed = batches.release(batch, 'jobs', {...})
  batches.raise(batch, 'jobs', -removed)
  batches.review(batch)
  return removed
end

function changes.delete(batch)
  batches.drop(batch)
end

local batch = batches.read(key)
if not batch then
  return -1
end
allow_writes(batch.home .. 'spare')
return changes[read_text()](batch, unpack(ARGV, 3)) or 0
