-- Part of the scripts that delete from a sorted set. It reads no KEYS or ARGV.

-- Deletes a chunk of at most `most` members that score less than `below`, lowest first,
-- and returns how many. It reads them, since that is the only way to bound the bytes freed.
local function drop_lowest(set, below, most)
  local count = #collect(most, function(rank)
    return redis.call('ZRANGEBYSCORE', set, '-inf', '(' .. below, 'LIMIT', rank, 1)[1]
  end)
  if count > 0 then
    redis.call('ZREMRANGEBYRANK', set, 0, count - 1)
  end
  return count
end

