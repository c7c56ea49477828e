"""Works out what is stale, and launches only that. The CLI, sensors and schedules share it."""
