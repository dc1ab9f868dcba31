-- Both of this package's scripts start with this. Members are read one at a time, since any may
-- be huge. The exceptions are where reaching a member costs far more than reading a run of them.

-- Redis reaches a member of a list by walking from the nearer end.
local DEEP, DEEP_RUN = 20000, 8
-- The Redis in `drover dev` sorts a set at every read. Only it has this Lua.
local SET_RUN = rawget(_G, '_GOPHER_LUA_VERSION') and 64 or 1

local function depth_in(size, index)
  return math.min(index, size - 1 - index)
end

-- Returns the size of a list or sorted set, and a function that gives the member
-- at an index and its score. The member is nil where there is none.
local function open(key, is_list)
  local size, members, scores = redis.call(is_list and 'LLEN' or 'ZCARD', key), {}, {}

  local function read_run(index)
    local run = not is_list and SET_RUN or depth_in(size, index) >= DEEP and DEEP_RUN or 1
    local first = index - index % run
    local from, to = string.format('%d', first), string.format('%d', first + run - 1)
    if is_list then
      for i, member in ipairs(redis.call('LRANGE', key, from, to)) do
        members[first + i - 1] = member
      end
      return
    end
    local found = redis.call('ZRANGE', key, from, to, 'WITHSCORES')
    for i = 1, #found / 2 do
      members[first + i - 1], scores[first + i - 1] = found[2 * i - 1], found[2 * i]
    end
  end

  return size, function(index)
    if index >= 0 and index < size and not members[index] then
      read_run(index)
    end
    return members[index], scores[index] or ''
  end
end

