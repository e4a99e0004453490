"""A Celery Beat scheduler that keeps its schedules in MongoDB."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from celery_mongo_beat.aio import AsyncSchedules as AsyncSchedules
    from celery_mongo_beat.beat.scheduler import MongoScheduler as MongoScheduler
    from celery_mongo_beat.client import Schedules as Schedules
    from celery_mongo_beat.errors import ConflictError as ConflictError
    from celery_mongo_beat.errors import MongoBeatError as MongoBeatError
    from celery_mongo_beat.errors import NotFoundError as NotFoundError
    from celery_mongo_beat.errors import SettingsError as SettingsError
    from celery_mongo_beat.errors import StoreError as StoreError
    from celery_mongo_beat.errors import ValidationError as ValidationError
    from celery_mongo_beat.model.info import ScheduleInfo as ScheduleInfo
    from celery_mongo_beat.model.run import RunRecord as RunRecord
    from celery_mongo_beat.model.when import Cron as Cron
    from celery_mongo_beat.worker.current import CurrentRun as CurrentRun
    from celery_mongo_beat.worker.current import current_run as current_run
    from celery_mongo_beat.worker.hook import install as install
    from celery_mongo_beat.worker.retry import retry_in_queue as retry_in_queue

# Loaded on first use: every `celery` command imports this package, and most need none of it.
_HOMES = {
    "AsyncSchedules": "aio",
    "ConflictError": "errors",
    "Cron": "model.when",
    "CurrentRun": "worker.current",
    "MongoBeatError": "errors",
    "MongoScheduler": "beat.scheduler",
    "NotFoundError": "errors",
    "RunRecord": "model.run",
    "ScheduleInfo": "model.info",
    "Schedules": "client",
    "SettingsError": "errors",
    "StoreError": "errors",
    "ValidationError": "errors",
    "current_run": "worker.current",
    "install": "worker.hook",
    "retry_in_queue": "worker.retry",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
