-- Reads one Queue's figures. It stops reading heads, and reports, at MAX_BYTES.
--
-- KEYS   running, oldest, capacity, counters, learned, gate, leases, booting, history, lanes, hooks, then the Queue's lists
-- ARGV   1 to read the heads, the index of a list's head, 1 to read the reports,
--        the Queue's name, the time of the newest point of history that the caller has
-- Reply  {backlog,
--         {finished, failed, worked_us, time of the newest point, repeated, when finished jobs were dropped, cancelled}, {job_us, start_us, burst_processes, burst_at, burst_gap},
--         1 if the breaker is open,
--         {bytes read, {excerpt of a head, ...}},
--         {bytes read, {{worker id, its jobs, start of its oldest job, its report, end of its lease}, ...}},
--         {notice of a booting worker, ...}, {point, ...} if the caller lacks the newest,
--         what sample_lanes returns, 1 if cancelled jobs are owed their hooks}
--        What is missing, unread or too large is nil or empty.

local MAX_REPORT_BYTES, MAX_POINTS = 8192, 200

local running, oldest, capacity, counters, learned, gate, leases, booting, history, lanes, hooks = unpack(KEYS, 1, 11)
local with_heads, head_index, with_reports = read_number() == 1, read_text(), read_number() == 1
local queue, known_point = read_text(), read_text()

local backlog, heads, head_bytes = 0, {}, 0
for i = 12, #KEYS do
  local length = redis.call('LLEN', KEYS[i])
  backlog = backlog + length
  if with_heads and length > 0 and head_bytes <= MAX_BYTES then
    local head = redis.call('LINDEX', KEYS[i], head_index)
    heads[#heads + 1], head_bytes = excerpt(head), head_bytes + #head
  end
end

local registered, workers, report_bytes = redis.call('HGETALL', running), {}, 0
for i = 1, #registered, 2 do
  local id, jobs = registered[i], registered[i + 1]
  local started = jobs ~= '0' and redis.call('HGET', oldest, id)
  local report = with_reports and report_bytes <= MAX_BYTES and try('HGET', capacity, id) or ''
  report_bytes = report_bytes + #report
  workers[#workers + 1] = {id, jobs, started, #report <= MAX_REPORT_BYTES and report, try('ZSCORE', leases, queue .. ' ' .. id) or false}
end

local totals = redis.call('HMGET', counters, 'finished', 'failed', 'worked_us', 'recorded', 'repeated', 'finished_dropped', 'cancelled')
return {
  backlog,
  totals,
  redis.call('HMGET', learned, 'job_us', 'start_us', 'burst_processes', 'burst_at', 'burst_gap'),
  redis.call('HEXISTS', gate, 'open_until'),
  {head_bytes, heads},
  {report_bytes, workers},
  with_reports and try('HVALS', booting) or {},
  (totals[4] or '') ~= known_point and try('LRANGE', history, 0, MAX_POINTS - 1) or {},
  sample_lanes(lanes, backlog),
  totals[7] and redis.call('EXISTS', hooks) or 0,
}
