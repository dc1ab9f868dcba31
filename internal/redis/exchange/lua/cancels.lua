-- The part of exchange.lua for jobs that somebody has asked to cancel. Package store writes the requests.

local cancels = {}

local REQUEST, RECEIPT_MS = 'cancel:', 60000

-- The requests by tag, and how their jobs have ended. Both are nil unless the record says that there are some.
local requests, endings

function cancels.open()
  requests, endings = {}, {}
  local record = redis.call('HGETALL', keys.record)
  for i = 1, #record, 2 do
    if string.sub(record[i], 1, #REQUEST) == REQUEST then
      requests[string.sub(record[i], #REQUEST + 1)] = record[i + 1]
    end
  end
end

-- Only an outcome that ends a cancelled job for good may be stored. The worker replaces any other.
function cancels.allow(tag, ending)
  if not requests or not requests[tag] then
    return true
  end
  endings[tag] = ending
  return ending ~= ''
end

-- Leaves a receipt for each job that has left, and returns the others' tags, each followed by its request.
function cancels.close()
  local open = {}
  if not requests then
    return open
  end
  for tag, request in pairs(requests) do
    if redis.call('HEXISTS', keys.held, tag) == 1 then
      open[#open + 1] = tag
      open[#open + 1] = request
    else
      redis.call('SET', keys.record .. ':' .. REQUEST .. tag, endings[tag] or 'succeeded', 'PX', RECEIPT_MS)
      redis.call('HDEL', keys.record, REQUEST .. tag)
    end
  end
  if #open == 0 then
    redis.call('HDEL', keys.record, 'cancels')
  end
  return open
end

