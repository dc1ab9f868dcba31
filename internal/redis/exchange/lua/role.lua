-- The part of exchange.lua that decides how an idle worker waits.

local WATCH_MS = 2500

local function ring_doorbell()
  if redis.call('EXISTS', keys.doorbell) == 0 then
    redis.call('RPUSH', keys.doorbell, 1)
    redis.call('PEXPIRE', keys.doorbell, WATCH_MS)
  end
end

-- One worker with room watches the lists, and the others wait for the doorbell. A
-- worker without room rings it if nobody is watching. Returns what this one should do.
local function next_role(id, has_room)
  local watcher = holder_of(keys.watcher, WATCH_MS)
  if has_room then
    if watcher and watcher ~= id then
      return 'listen'
    end
    redis.call('SET', keys.watcher, id, 'PX', WATCH_MS)
    return 'watch'
  end
  if watcher == id then
    redis.call('DEL', keys.watcher)
  end
  if not watcher or watcher == id then
    ring_doorbell()
  end
  return 'work'
end

