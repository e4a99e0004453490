"""Runs the engine and the reconciler, each in a thread, through any outage."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery_mongo_beat.beat.broker import BrokerError
from celery_mongo_beat.beat.engine import Engine
from celery_mongo_beat.beat.reconciler import Reconciler
from celery_mongo_beat.beat.report import Observer, Report
from celery_mongo_beat.beat.static import Static
from celery_mongo_beat.errors import MongoBeatError, SettingsError, StoreError, brief
from celery_mongo_beat.store import Store

log = logging.getLogger(__name__)

_RECONCILE_SECONDS = 0.5
_SIGNAL_SECONDS = 0.25
# pymongo can take another second to end, and all must be over in two.
_WIND_DOWN_SECONDS, _LEAVE_SECONDS = 0.4, 0.2


class Service:
    """Threads, because a signal handler in Celery's own must end beat even while a call hangs."""

    def __init__(self, app: Any, store: Store, static: Static, longest_poll: float) -> None:
        self._app = app
        self._store = store
        self._report = Report(_observer(store))
        self._engine = Engine(app, store, static.local, self._report, longest_poll)
        self._reconciler = Reconciler(app, store, self._engine.presence, static.declarations)
        self._stopping = threading.Event()
        self._reconciled = threading.Event()
        self._stepped = threading.Event()
        self._left = False
        self._store_failed = False  # The database may have been replaced, and lack its indexes.
        self._fatal: SettingsError | None = None
        self._thread = self._start(self._fire)
        self._start(self._reconcile)

    def wait_for_step(self) -> None:
        """Blocks while the engine hangs, which is how Celery's remote ping learns of it."""
        while not self._stepped.wait(_SIGNAL_SECONDS):
            pass
        if self._fatal:
            raise self._fatal
        if not self._stopping.is_set():
            self._stepped.clear()

    def stop(self) -> None:
        """Returns within a second. Leases that cannot be freed in that time expire."""
        if self._stopping.is_set():
            return
        self._stopping.set()
        self._stepped.set()
        self._reconciled.set()
        if self._store_failed and self._engine.presence.problem:
            return
        self._thread.join(_WIND_DOWN_SECONDS)
        if not self._left:
            self._start(self._leave).join(_LEAVE_SECONDS)

    def _start(self, work: Callable[[], None]) -> threading.Thread:
        def run() -> None:
            self._app.set_current()
            work()

        thread = threading.Thread(target=run, name=f"mongo-beat{work.__name__}", daemon=True)
        thread.start()
        return thread

    def _fire(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            try:
                wait = self._step()
                failures = 0 if wait else failures
            except SettingsError as error:
                self._give_up(error)
                return
            except Exception as error:  # Beat outlives everything else.
                wait = self._failed(error, failures)
                failures += 1
            if not self._stepped.is_set():
                self._stepped.set()
            if wait:
                self._stopping.wait(wait)
        with suppress(MongoBeatError):
            self._engine.let_go()
        self._leave()
        self._engine.broker.disconnect()

    def _step(self) -> float:
        engine, presence = self._engine, self._engine.presence
        if presence.problem:
            self._store.prepare(again=self._store_failed)
            engine.let_go()
            presence.keep()
            engine.broker.connect()
            presence.problem = None
        if not self._reconciled.is_set():
            self._store.prepare()
            seconds, _ = presence.keep()
            engine.broker.connect()
            self._reconciled.wait(seconds)
            return 0
        wait = engine.step()
        self._report.observer.stepped()
        return wait

    def _failed(self, error: Exception, failures: int) -> float:
        """Returns how long to wait before the next try."""
        cause = f"the broker: {error}" if isinstance(error, BrokerError) else brief(error)
        self._report.outage(cause, unexpected=not isinstance(error, MongoBeatError))
        self._engine.presence.problem = cause
        self._store_failed = isinstance(error, StoreError)
        settings = self._store.settings
        backoff = settings.retry_backoff.total_seconds() * (2 ** min(failures, 20) - 1)
        return min(backoff, settings.retry_interval.total_seconds()) + 0.001

    def _reconcile(self) -> None:
        complained = 0.0
        while not self._stopping.is_set():
            try:
                self._reconciler.step()
                self._reconciled.set()
            except SettingsError as error:
                self._give_up(error)
                return
            except Exception as error:
                if not complained or time.monotonic() - complained > 60:
                    unexpected = not isinstance(error, MongoBeatError)
                    log.warning("Cannot sync schedules yet: %s", brief(error), exc_info=unexpected)
                    complained = time.monotonic()
            self._stopping.wait(_RECONCILE_SECONDS)

    def _give_up(self, error: SettingsError) -> None:
        self._fatal = error
        self._stepped.set()

    def _leave(self) -> None:
        with suppress(MongoBeatError):
            self._engine.presence.leave()
            self._left = True


def _observer(store: Store) -> Observer:
    if store.settings.metrics_port is None:
        return Observer()
    from celery_mongo_beat.beat.metrics import Metrics  # an extra

    return Metrics(store, store.settings.metrics_port)
