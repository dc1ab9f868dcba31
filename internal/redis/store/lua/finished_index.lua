-- Reads a part of a Queue's finished jobs, which exchange/lua/finished.lua writes. Entries are numbered from 0, newest first.

local function heading(key, entry)
  return read_heading(list_member(key, 2 * entry + 1))
end

-- Returns how many entries are later than a time. A key of another type has none.
local function later_than(key, time)
  local low, high = 0, math.floor((try('LLEN', key) or 0) / 2)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if heading(key, middle) > time then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

-- Returns how many entries have not passed an age in milliseconds.
local function younger_than(key, age)
  return later_than(key, (clock() - age) * 1000)
end

