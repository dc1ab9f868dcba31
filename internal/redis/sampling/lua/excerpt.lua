-- Keeps a script that looks at payloads from sending large ones, or reading many of them.

local MAX_BYTES, WHOLE_BYTES, END_BYTES = 1048576, 16384, 2048

-- Returns {payload} or, for a large one, {its start, its end}.
local function excerpt(payload)
  if #payload <= WHOLE_BYTES then
    return {payload}
  end
  return {string.sub(payload, 1, END_BYTES), string.sub(payload, -END_BYTES)}
end

