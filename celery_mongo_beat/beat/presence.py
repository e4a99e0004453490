"""A beat among the others: checking in, sharing work, and freeing the leases of the dead."""

import logging
import os
import secrets
import socket
import time
from dataclasses import replace
from datetime import UTC, datetime

from celery_mongo_beat.model.stored import BeatInfo
from celery_mongo_beat.store import Store

log = logging.getLogger(__name__)

CHECK_INS_PER_TTL = 5


class Presence:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ttl = store.settings.lock_ttl
        self.id = secrets.token_hex(8)
        self.instance = store.settings.instance or f"{socket.gethostname()}:{os.getpid()}"
        self.token = self._new_token()
        self.problem: str | None = None
        self.sync_problem: str | None = None
        self.declared_at: datetime | None = None
        self.awaits_ends = False
        self.others: list[BeatInfo] = []  # with a recent check-in
        self.rank, self.sharers = 0, 1  # among the beats that have our queues and can send
        self._started_at: datetime | None = None
        self._began = self._checked_in = time.monotonic()
        self._gap_ended: float | None = None

    @property
    def can_judge(self) -> bool:
        """After an outage, others get the time to check in before they are taken for dead."""
        ended = self._gap_ended
        return ended is None or time.monotonic() - ended > self._ttl.total_seconds()

    @property
    def steady_seconds(self) -> float:
        """How long MongoDB has been within reach."""
        return time.monotonic() - (self._gap_ended or self._began)

    def drop_leases(self) -> None:
        """The next `keep` frees them, and with them any claim that is still on the wire."""
        self.token = self._new_token()

    def keep(self) -> tuple[float, int]:
        """Returns the seconds until this is needed again, and how many leases were freed."""
        now = self.check_in()
        if time.monotonic() - self._checked_in > self._ttl.total_seconds() * 0.8:
            self._gap_ended = time.monotonic()
        self._checked_in = time.monotonic()
        # In this order: a beat checks in with a token before it claims with it.
        tokens = self._store.leases.tokens()
        beats = self._store.beats.read()
        if self._store.clock.now() - now > self._ttl / 2:
            return 0, 0  # We were held up, and would misjudge the others.
        self.others = [each for each in beats if each.id != self.id and each.recent(now)]
        live = [each for each in self.others if not each.stopped]
        self.awaits_ends |= any(each.awaits_ends for each in self.others)
        queues = set(self._store.settings.queues)
        sharers = [each.id for each in live if set(each.queues) == queues and not each.problem]
        self.rank, self.sharers = sum(each < self.id for each in sharers), len(sharers) + 1
        held = {self.token, *(each.lease for each in live)}
        dead = [t for t in tokens if t not in held and (self.can_judge or self._was_ours(t))]
        freed = self._store.leases.free(dead) if dead else 0
        if freed and not all(map(self._was_ours, dead)):
            log.warning("Took over %s schedules from a beat that stopped checking in", freed)
        lapses = [each.seen_at + each.ttl - now for each in live if each.lease in tokens]
        return max(min([self._ttl / CHECK_INS_PER_TTL, *lapses]).total_seconds(), 0.01), freed

    def check_in(self) -> datetime:
        info = self._info()
        self._store.beats.check_in(info)
        return info.seen_at

    def leave(self) -> None:
        self._store.leases.free([self.token])
        self._store.beats.check_in(replace(self._info(), stopped=True))

    def _info(self) -> BeatInfo:
        settings, now = self._store.settings, self._store.clock.now()
        self._started_at = self._started_at or now
        return BeatInfo(
            id=self.id,
            app=settings.app,
            instance=self.instance,
            queues=settings.queues,
            started_at=self._started_at,
            seen_at=now,
            ttl=self._ttl,
            lease=self.token,
            declared_at=self.declared_at,
            problem=self.problem,
            sync_problem=self.sync_problem,
            awaits_ends=self.awaits_ends,
            clock_skew=round((datetime.now(UTC) - now).total_seconds(), 3),
        )

    def _new_token(self) -> str:
        return f"{self.id}.{secrets.token_hex(4)}"

    def _was_ours(self, token: object) -> bool:
        return str(token).startswith(self.id)
