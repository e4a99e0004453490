"""The class that Celery's `beat_scheduler` names."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

import click
from celery.beat import Scheduler

from celery_mongo_beat.beat.service import Service
from celery_mongo_beat.beat.static import Static, declare_static
from celery_mongo_beat.errors import SettingsError, ValidationError
from celery_mongo_beat.routing import check_queues, defaults_of
from celery_mongo_beat.settings import settings_of
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.connection import address_of

_TICK_SECONDS = 0.25  # A signal that lands on another thread is handled only after this sleep.


class StartRefused(SettingsError, click.ClickException):
    """The `celery` command prints a ClickException as one message, with no traceback."""


class MongoScheduler(Scheduler):  # type: ignore[misc]
    def __init__(self, app: Any, *args: Any, **kwargs: Any) -> None:
        self._service: Service | None = None
        with _refusing():
            self.settings = settings_of(app)
            check_queues(app, self.settings.queues)
            if self.settings.metrics_port and not find_spec("prometheus_client"):
                raise SettingsError(
                    "mongo_beat_metrics_port needs an extra: "
                    "pip install 'celery-mongo-beat[metrics]'"
                )
        super().__init__(app, *args, **kwargs)

    def setup_schedule(self) -> None:
        self.install_default_entries(self.app.conf.beat_schedule)

    def declared(self) -> Static:
        """`beat_schedule`, Celery's default entries, and any that `beat_init` receivers added."""
        fields = ("task", "schedule", "args", "kwargs", "options")
        added = {n: {f: getattr(entry, f) for f in fields} for n, entry in self.schedule.items()}
        entries = {**self.app.conf.beat_schedule, **added}
        return declare_static(self.app, entries, defaults_of(self.app).timezone)

    def tick(self, *args: Any, **kwargs: Any) -> float:
        """The service keeps its own time. A tick only confirms that it is alive."""
        with _refusing():
            if self._service is None:
                store = Store(self.settings)
                self._service = Service(self.app, store, self.declared(), self.max_interval)
            self._service.wait_for_step()
        return float(min(self.max_interval, _TICK_SECONDS))

    def close(self) -> None:
        if self._service:
            self._service.stop()

    @property
    def info(self) -> str:
        settings = self.settings
        queues = f" (queues {', '.join(settings.queues)})" if settings.queues else ""
        return f"    . db -> {address_of(settings.url)}\n    . app -> {settings.app}{queues}"


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except (SettingsError, ValidationError) as error:
        raise StartRefused(str(error)) from None
