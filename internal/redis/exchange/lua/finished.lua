-- Keeps a Queue's finished jobs. The headings at a part's two ends say how much it holds, so no entry is read in order to drop it.

-- Reads a count of entries. With any, it reads the counters' key, the ms for which none is kept after they have been
-- dropped, and a part's most jobs, bytes and ms; then for each entry its part's key, 1 if it has arguments, its jobs and itself.
local function keep_finished(now)
  local count = read_number()
  if count == 0 then
    return
  end
  local counters, pause = read_text(), read_number()
  local most_jobs, most_bytes, most_age = read_number(), read_number(), read_number()
  -- What Redis needs for an entry besides its bytes, and more entries than one can push out.
  local OVERHEAD, MOST_DROPPED = 64, 1000

  local function add(key, added, entry)
    local newest = try('LINDEX', key, 1)
    if newest == nil then
      return
    end
    local last, _, jobs_before, _, bytes_before = read_heading(newest)
    local jobs, bytes = jobs_before + added, bytes_before + #entry + OVERHEAD
    if last == 0 and newest then
      redis.call('DEL', key) -- It is damaged, so its size is not known.
    end
    local time = math.max(math.floor(now * 1000), last + 1)
    if not try('LPUSH', key, string.format('%d %d %d %d %d', time, jobs_before, jobs, bytes_before, bytes), entry) then
      return
    end
    for _ = 1, MOST_DROPPED do
      local oldest, jobs_gone, _, bytes_gone = read_heading(redis.call('LINDEX', key, -1))
      if jobs - jobs_gone <= most_jobs and bytes - bytes_gone <= most_bytes and now - oldest / 1000 <= most_age then
        break
      end
      redis.call('LTRIM', key, 0, -3)
    end
    redis.call('PEXPIRE', key, most_age)
  end

  -- The worker may not have heard of either yet.
  local keep = redis.call('HGET', keys.settings, 'keep_finished')
  local dropped = tonumber(try('HGET', counters, 'finished_dropped') or '0') or 0
  local wanted = keep ~= 'None' and math.abs(now - dropped) >= pause
  for _ = 1, count do
    local key, has_arguments, added, entry = read_text(), read_flag(), read_number(), read_text()
    if wanted and (keep == 'Arguments' or not has_arguments) then
      add(key, added, entry)
    end
  end
end

