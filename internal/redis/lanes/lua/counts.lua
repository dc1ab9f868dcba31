-- The running jobs of each permit and share. A tag names what its job holds, so the
-- counts can always be made afresh from the workers' in-flight records.

local counts = {}

-- Adds to the counts of some lists of permits.
local function add_to(lists, by)
  permits.read()
  for i = 1, #lists do
    local list = lists[i]
    for j = 1, #list do
      local permit = list[j]
      if permit.rule.limit > 0 then
        permit.count = math.max(0, permit.count + by)
      end
    end
  end
end

local function wake(lists)
  for i = 1, #lists do
    local list = lists[i]
    for j = 1, #list do
      tickets.wake(list[j])
    end
  end
end

-- Adds to the counts of what the tags hold, and returns their lists of permits. A job taken before there were lanes holds nothing.
local function add_tags(tags, first, last, by)
  local lists, n = {}, 0
  for i = first, last do
    local tag = tags[i]
    local ticket_end = string.find(tag, ' ', 1, true) - 1
    if ticket_end >= CHAIN_AT then
      n = n + 1
      lists[n] = permits.in_text(sub(tag, FIRST_PERMIT, ticket_end))
      if index.fair then
        local running = shares.change(sub(tag, 1, SHARE_END)).running
        permits.read()
        running.count = math.max(0, running.count + by)
      end
    end
  end
  add_to(lists, by)
  return lists
end

-- Frees the permits of jobs that have left a worker's record.
function counts.release(tags, first, last)
  wake(add_tags(tags, first, last, -1))
end

-- Changes the permits that a worker has declared for jobs that started under another layout.
function counts.replace_declared(old, new)
  local freed = {permits.in_text(old)}
  add_to({permits.in_text(new)}, 1)
  add_to(freed, -1)
  wake(freed)
end

-- Counts afresh, which frees what a worker held that has gone. A record's key is the prefix, an id and ':held'.
function counts.recount(running, record_prefix)
  local counted = redis.call('HKEYS', index.counts)
  for i, id in ipairs(counted) do
    counted[i] = sub(id, 1, 1) == 'l' and shares.change(id).running or permits.named(id)
  end
  permits.read()
  for _, permit in ipairs(counted) do
    permit.count = 0
  end
  redis.call('HDEL', index.state, 'recount')
  for _, id in ipairs(redis.call('HKEYS', running)) do
    local tags, declared = redis.call('HKEYS', record_prefix .. id .. ':held'), redis.call('HGET', index.workers, id)
    add_tags(tags, 1, #tags, 1)
    add_to({permits.in_text(declared or '')}, 1)
    -- A worker that has not reported under this layout frees nothing, and may die before it does.
    if #tags > 0 and not declared then
      redis.call('HSET', index.state, 'recount', 1)
    end
  end
  wake({counted})
end

