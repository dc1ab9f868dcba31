-- Declares every failure record old, unless the Queue's settings have changed since the caller read them.
--
-- KEYS   those of sweep_state.lua, then the settings, then the duty under which release 0.1.0 sweeps
-- ARGV   the version of the settings, or '' if there were none
-- Reply  1

if (redis.call('HGET', KEYS[5], 'version') or '') == read_text() then
  floor, ceiling = length, length
  keep_margin()
  save()
  if length > 0 then
    -- Its workers would take the old records too, so they are never to have a turn.
    redis.call('SET', KEYS[6], 'withheld')
  end
end
return 1
