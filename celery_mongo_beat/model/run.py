"""Runs: one that is to be sent, slots that will not be, and the record of what became of them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import blake2b
from typing import Any, NamedTuple

OPEN_STATES = ("sent", "running", "retrying")
FAILED_STATES = ("failed", "lost")
RUN_STATES = (*OPEN_STATES, "succeeded", *FAILED_STATES, "expired", "revoked", "ignored", "skipped")

# A running task's worker renews its hold; after this many lock_ttl without, the worker is dead.
HOLD_IN_LOCK_TTLS = 4


def stable_id(*parts: object) -> str:
    """A UUID (version 8) that the same parts always give."""
    h = blake2b("\0".join(map(str, parts)).encode(), digest_size=16).hexdigest()
    return f"{h[:8]}-{h[8:12]}-8{h[13:16]}-a{h[17:20]}-{h[20:]}"


class Run(NamedTuple):
    """A run that has yet to be sent. Its id is the task id."""

    id: str
    slot: datetime
    due_at: datetime  # later than the slot by jitter, a delay, or a wait for an earlier run
    priority: int
    cause: str = "trigger"  # or manual, chain, backfill, recovery
    trigger: str = ""
    kwargs: str | None = None  # JSON, laid over the schedule's
    recoveries: int = 0
    held: bool = False  # waits for the end of an earlier run


class Skip(NamedTuple):
    """A stretch of slots that were not sent."""

    id: str
    trigger: str
    slot: datetime
    last_slot: datetime
    slots: int
    reason: str  # coalesced, missed, overlap or paused


@dataclass(frozen=True)
class RunRecord:
    """One line of history."""

    id: str
    app: str
    name: str
    state: str
    slot: datetime
    trigger: str = ""
    cause: str = "trigger"
    task: str | None = None
    queue: str | None = None
    due_at: datetime | None = None
    sent_at: datetime | None = None
    started_at: datetime | None = None
    ended_at: datetime | None = None
    beat: str | None = None
    worker: str | None = None
    retries: int = 0
    recoveries: int = 0
    error: str | None = None
    reason: str | None = None  # why it was skipped
    count: int = 1  # slots in a skipped stretch, which runs from `slot` to `last_slot`
    last_slot: datetime | None = None

    @property
    def lateness(self) -> timedelta | None:
        """From when it was due until it was sent."""
        return self.sent_at - self.due_at if self.sent_at and self.due_at else None

    @property
    def duration(self) -> timedelta | None:
        return self.ended_at - self.started_at if self.ended_at and self.started_at else None


class Ending(NamedTuple):
    """A run that has ended, and that its schedule has yet to learn of."""

    record: RunRecord
    uid: str
    kwargs: str | None
    priority: int | None
    saved_state: str | None
    check_at: Any  # as it was read: a later write by a worker changes it
    worker_died: bool = False

    @property
    def succeeded(self) -> bool:
        return self.record.state == "succeeded"

    @property
    def failed(self) -> bool:
        return self.record.state in FAILED_STATES and not self.may_yet_start

    @property
    def may_yet_start(self) -> bool:
        """Given up on while it waited in a queue, which says nothing about the task."""
        return self.record.state == "lost" and not self.worker_died
