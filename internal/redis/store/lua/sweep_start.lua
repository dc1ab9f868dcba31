-- Declares every failure record old, unless the Queue's settings have changed since the caller read them.
--
-- KEYS   those of sweep_state.lua, then the settings
-- ARGV   the version of the settings, or '' if there were none
-- Reply  1

if (redis.call('HGET', KEYS[5], 'version') or '') == read_text() then
  floor, ceiling = length, length
  keep_margin()
  save()
end
return 1
