"""MongoDB's time, so that beats and clients agree whatever their own clocks say."""

import time
from datetime import UTC, datetime, timedelta
from typing import Protocol

from celery_mongo_beat.store.connection import Connection

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRUST_SECONDS = 5

# For each server: its time less our monotonic time, and when that was measured.
_offsets: dict[tuple[str, str], tuple[float, float]] = {}


class Clock(Protocol):
    def now(self) -> datetime: ...


class ServerClock:
    """Asks the server every few seconds, and counts on with the monotonic clock in between."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def now(self) -> datetime:
        known = _offsets.get(self._connection.key)
        if known is None or not 0 <= time.monotonic() - known[1] < _TRUST_SECONDS:
            known = self._connection.call(self._measure)
        return _EPOCH + timedelta(milliseconds=int((time.monotonic() + known[0]) * 1000))

    def _measure(self) -> tuple[float, float]:
        asked = time.monotonic()
        server = self._connection.command("hello")["localTime"].timestamp()
        answered = time.monotonic()
        # The true offset lies between these. Starting at the lower bound errs late, never early,
        # and keeping an earlier estimate that still fits ignores a slow reply.
        least, most = server - answered, server + 0.001 - asked
        earlier = _offsets.get(self._connection.key, (least, 0))[0]
        offset = earlier if least <= earlier <= most else least
        _offsets[self._connection.key] = offset, answered
        return offset, answered
