"""An app whose schedules are in `beat_schedule`."""
