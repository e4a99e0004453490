"""Reads the schedules of another beat scheduler, with how far each has come."""

from celery_mongo_beat.sync.importers.reader import KINDS, Imported, read_scheduler

__all__ = ["KINDS", "Imported", "read_scheduler"]
