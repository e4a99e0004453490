"""Prometheus metrics. No label names a schedule, so the number of series stays small."""

import time
from collections.abc import Sequence
from datetime import timedelta

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, start_http_server

from celery_mongo_beat.beat.report import Observer
from celery_mongo_beat.errors import SettingsError, StoreError
from celery_mongo_beat.model.run import FAILED_STATES
from celery_mongo_beat.model.stored import Filter
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.runs import Sent

_LATENESS_BUCKETS = (0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1, 5, 15, 60, 300, 3600)
_OVERDUE_AFTER = timedelta(seconds=5)


class Metrics(Observer):
    def __init__(self, store: Store, port: int) -> None:
        self._store = store
        self._app = app = store.settings.app
        self._stepped_at = time.monotonic()
        registry = CollectorRegistry()

        def counter(name: str, text: str, *labels: str) -> Counter:
            return Counter(f"mongo_beat_{name}", text, ["app", *labels], registry=registry)

        def gauge(name: str, text: str) -> Gauge:
            return Gauge(f"mongo_beat_{name}", text, ["app"], registry=registry).labels(app)

        self._sent = counter("runs_sent", "Runs that this beat sent.").labels(app)
        self._skipped = counter("slots_skipped", "Slots that were not sent.", "reason")
        self._failed = counter("runs_failed", "Runs that failed or were lost.", "state")
        self._claims = counter("claims", "Schedules that this beat tried to claim.", "outcome")
        self._lateness = Histogram(
            "mongo_beat_lateness_seconds",
            "From a run's due time to its send.",
            ["app"],
            buckets=_LATENESS_BUCKETS,
            registry=registry,
        ).labels(app)
        # A series that first appears with a count of 1 has no increase for an alert to see.
        for reason in ("coalesced", "missed", "overlap", "paused"):
            self._skipped.labels(app, reason)
        for state in FAILED_STATES:
            self._failed.labels(app, state)
        gauge("tick_age_seconds", "Since this beat last completed a tick.").set_function(
            lambda: time.monotonic() - self._stepped_at
        )
        gauge("overdue_schedules", "Schedules due more than 5 s ago.").set_function(self._overdue)
        host = store.settings.metrics_host
        try:
            start_http_server(port, host, registry)
        except OSError as error:
            raise SettingsError(
                f"mongo_beat_metrics_port: cannot listen on {host}:{port}: {error}"
            ) from None

    def sent(self, sends: Sequence[Sent]) -> None:
        self._sent.inc(len(sends))
        for each in sends:
            self._lateness.observe((each.sent_at - each.run.due_at).total_seconds())

    def skipped(self, reason: str, slots: int) -> None:
        self._skipped.labels(self._app, reason).inc(slots)

    def ended(self, state: str) -> None:
        if state in FAILED_STATES:
            self._failed.labels(self._app, state).inc()

    def claimed(self, won: int, lost: int) -> None:
        self._claims.labels(self._app, "won").inc(won)
        self._claims.labels(self._app, "lost").inc(lost)

    def stepped(self) -> None:
        self._stepped_at = time.monotonic()

    def _overdue(self) -> float:
        store = self._store
        if time.monotonic() - self._stepped_at > store.settings.lock_ttl.total_seconds():
            return float("nan")  # MongoDB may be down, and the scrape must not wait for it.
        try:
            return store.schedules.count(Filter(due_before=store.clock.now() - _OVERDUE_AFTER))
        except StoreError:
            return float("nan")
