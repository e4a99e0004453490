"""An app whose schedules are in a YAML file."""
