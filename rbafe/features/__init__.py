"""RBA-FE's six acoustic features, and statistics over whole recordings."""
