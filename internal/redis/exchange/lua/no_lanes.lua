-- Stands in for lanes.lua and its parts, so that a Queue without fairness or rules does not even load them.

local lanes = false

