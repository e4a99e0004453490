"""`Cluster`: every app on one database, without any app's code."""

from typing import Any, Self

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.store.overview import Overview

# How to reach the database. The other settings, such as queues, are one app's own.
_SHARED = ("client_options", "prefix", "retry_attempts", "retry_backoff", "retry_interval")


class Cluster:
    """Making one does no I/O."""

    def __init__(self, url: str | None, settings: dict[str, Any], own: Schedules | None) -> None:
        self._url = url
        self._settings = settings
        self._own = own
        self._overview = Overview(self.schedules("any").store.connection)

    @classmethod
    def connect(cls, url: str | None = None, **settings: Any) -> Self:
        """`settings` are named without `mongo_beat_`. The URL defaults to MONGO_BEAT_URL."""
        return cls(url, settings, None)

    @classmethod
    def of(cls, schedules: Schedules) -> Self:
        """The database that `schedules` is on. Its own app keeps its routes and queue filter."""
        settings = schedules.store.settings
        return cls(settings.url, {name: getattr(settings, name) for name in _SHARED}, schedules)

    def apps(self) -> list[str]:
        """The names of all that have a schedule, a calendar or a beat, in order."""
        own = [self._own.app_name] if self._own else []
        return sorted({*self._overview.apps(), *own})

    def schedules(self, app_name: str) -> Schedules:
        if self._own and app_name == self._own.app_name:
            return self._own
        return Schedules.connect(self._url, app_name, **self._settings)
