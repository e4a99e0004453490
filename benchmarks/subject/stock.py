"""Celery's own scheduler, which knows only `beat_schedule`."""

from .app import app, celery_schedule, last_run, read_entries

app.conf.beat_schedule = {
    entry.name: {
        "task": entry.task,
        "schedule": celery_schedule(entry),
        "args": [entry.name],
        "options": {"queue": entry.queue},
        "last_run_at": last_run(entry),
    }
    for entry in read_entries()
}
