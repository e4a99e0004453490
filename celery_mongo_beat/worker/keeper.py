"""A worker process's background work: renewing holds, and writes that MongoDB missed."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from itertools import islice

from celery_mongo_beat.errors import StoreError
from celery_mongo_beat.store.gate import Gate, Start

log = logging.getLogger(__name__)

Write = Callable[[timedelta], object]  # told how long ago its event was

_MOST_WAITING = 100_000
_STARTS_AT_ONCE = 500
_RETRY_SECONDS = 0.1
_RENEWALS_PER_HOLD = 4


class Keeper:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._renew_seconds = gate.hold.total_seconds() / _RENEWALS_PER_HOLD
        self._running: dict[object, tuple[str, float]] = {}
        self._starts: deque[tuple[Start, float]] = deque()
        self._writes: deque[tuple[Write, float]] = deque()
        self._wake = threading.Event()
        self._failed_at: float | None = None
        self.failing_since: float | None = None
        threading.Thread(target=self._keep, name="mongo-beat-keeper", daemon=True).start()

    @property
    def records_may_lag(self) -> bool:
        """Whether this worker, or another that met the same outage, has starts yet to record."""
        quiet = self._gate.settings.lock_ttl.total_seconds()
        lately = self._failed_at is not None and time.monotonic() - self._failed_at < quiet
        return lately or bool(self._starts)

    def hold(self, key: object, run_id: str) -> None:
        self._running[key] = run_id, time.monotonic()

    def release(self, key: object) -> None:
        self._running.pop(key, None)

    def write(self, write: Write) -> None:
        """Now if MongoDB answers, else later. Never ahead of the start that it follows."""
        if self.failing_since is None and not self._starts:
            try:
                write(timedelta())
                return
            except StoreError as error:
                self.failed(error)
        self.write_later(write)

    def write_later(self, write: Write) -> None:
        if len(self._writes) < _MOST_WAITING:
            self._writes.append((write, time.monotonic()))
        self._wake.set()

    def start_later(self, start: Start) -> None:
        if len(self._starts) < _MOST_WAITING:
            self._starts.append((start, time.monotonic()))
        self._wake.set()

    def failed(self, error: StoreError, since: float | None = None) -> None:
        self._failed_at = time.monotonic()
        if self.failing_since is None:
            log.warning("Scheduled tasks run on, and are recorded later: %s", error)
            self.failing_since = since or self._failed_at
            self._wake.set()

    def finish(self, seconds: float) -> None:
        """Give the waiting writes a last chance, before the process ends."""
        deadline = time.monotonic() + seconds
        while (self._starts or self._writes) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _keep(self) -> None:
        renewed = time.monotonic()
        while True:
            if not (self._starts or self._writes or self.failing_since):
                self._wake.wait(self._renew_seconds / 2)
                self._wake.clear()
            try:
                self._catch_up()
                if time.monotonic() - renewed >= self._renew_seconds / 2:
                    self._renew()
                    renewed = time.monotonic()
            except StoreError as error:
                self.failed(error)
                time.sleep(_RETRY_SECONDS)

    def _catch_up(self) -> None:
        """One write. Starts go first: until one is recorded, a copy of its run would be let in."""
        if self._starts:
            starts = list(islice(self._starts.copy(), _STARTS_AT_ONCE))
            self._gate.enter_late([(start, _ago(since)) for start, since in starts])
            for _ in starts:
                self._starts.popleft()
        elif self._writes:
            write, since = self._writes[0]
            write(_ago(since))
            self._writes.popleft()
        elif self.failing_since:
            self._gate.renew([])
        else:
            return
        self.failing_since = None

    def _renew(self) -> None:
        now, running = time.monotonic(), list(self._running.values())
        if long := [run_id for run_id, since in running if now - since > self._renew_seconds]:
            self._gate.renew(long)


def _ago(since: float) -> timedelta:
    return timedelta(seconds=time.monotonic() - since)
