"""Celery signals that beat sends. The sender is the schedule's name."""

from celery.utils.dispatch import Signal

#: Slots were not sent. `record` is their RunRecord, with `reason` and `count`.
run_missed = Signal(name="run_missed", providing_args={"record"})

#: A run failed for good or was lost. `record` is its RunRecord.
run_failed = Signal(name="run_failed", providing_args={"record"})

#: `pause_after_failures` paused a schedule.
schedule_auto_paused = Signal(name="schedule_auto_paused", providing_args={"reason", "record"})
