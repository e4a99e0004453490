"""Every way to say when. One kind of trigger to a file."""

from celery_mongo_beat.model.when.at import At
from celery_mongo_beat.model.when.base import When
from celery_mongo_beat.model.when.build import WHEN_KEYS, build_when
from celery_mongo_beat.model.when.cron import Cron
from celery_mongo_beat.model.when.every import Every
from celery_mongo_beat.model.when.from_celery import when_keys_of
from celery_mongo_beat.model.when.rrule import RRule
from celery_mongo_beat.model.when.solar import Solar
from celery_mongo_beat.model.when.window import Window

__all__ = [
    "WHEN_KEYS",
    "At",
    "Cron",
    "Every",
    "RRule",
    "Solar",
    "When",
    "Window",
    "build_when",
    "when_keys_of",
]
