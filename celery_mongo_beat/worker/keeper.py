"""A worker process's background work: renewing holds, and writes that MongoDB missed."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta

from celery_mongo_beat.errors import StoreError
from celery_mongo_beat.store.gate import Gate

log = logging.getLogger(__name__)

Write = Callable[[timedelta], object]  # told how long ago its event was

_MOST_WAITING = 100_000
_RETRY_SECONDS = 0.25
_RENEWALS_PER_HOLD = 4


class Keeper:
    def __init__(self, gate: Gate) -> None:
        self._gate = gate
        self._renew_seconds = gate.hold.total_seconds() / _RENEWALS_PER_HOLD
        self._running: dict[object, tuple[str, float]] = {}
        self._waiting: deque[tuple[Write, float]] = deque()
        self._wake = threading.Event()
        self.in_outage = False
        threading.Thread(target=self._keep, name="mongo-beat-keeper", daemon=True).start()

    def hold(self, key: object, run_id: str) -> None:
        self._running[key] = run_id, time.monotonic()

    def release(self, key: object) -> None:
        self._running.pop(key, None)

    def write(self, write: Write) -> None:
        """Now if MongoDB answers, else later and in order."""
        if not self.in_outage:
            try:
                write(timedelta())
                return
            except StoreError as error:
                self.failed(error)
        self.write_later(write)

    def write_later(self, write: Write) -> None:
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append((write, time.monotonic()))
        self._wake.set()

    def failed(self, error: StoreError) -> None:
        if not self.in_outage:
            log.warning("Scheduled tasks run on, and are recorded later: %s", error)
        self.in_outage = True

    def finish(self, seconds: float) -> None:
        """Give the waiting writes a last chance, before the process ends."""
        deadline = time.monotonic() + seconds
        while self._waiting and time.monotonic() < deadline:
            time.sleep(0.02)

    def _keep(self) -> None:
        wait = self._renew_seconds
        while True:
            self._wake.wait(wait)
            self._wake.clear()
            try:
                self._catch_up()
                self._renew()
                wait = self._renew_seconds / 2
            except StoreError as error:
                self.failed(error)
                time.sleep(_RETRY_SECONDS)
                wait = 0

    def _catch_up(self) -> None:
        while self._waiting:
            write, since = self._waiting[0]
            write(timedelta(seconds=time.monotonic() - since))
            self._waiting.popleft()
        self.in_outage = False

    def _renew(self) -> None:
        now = time.monotonic()
        running = list(self._running.values())
        if long := [run_id for run_id, since in running if now - since > self._renew_seconds]:
            self._gate.renew(long)
