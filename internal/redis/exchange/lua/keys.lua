-- The KEYS of every script in this directory, in the order of Session.keys.

local keys = {
  spare = KEYS[1], leases = KEYS[2], recovered = KEYS[3], reach = KEYS[4],
  -- The worker's own.
  record = KEYS[5], held = KEYS[6], signals = KEYS[7],
  -- Its Queue's.
  settings = KEYS[8], running = KEYS[9], capacity = KEYS[10], watcher = KEYS[11], doorbell = KEYS[12],
  gate = KEYS[13], successes = KEYS[14], failing = KEYS[15], hooks = KEYS[16],
}
local FIRST_LIST = 17

