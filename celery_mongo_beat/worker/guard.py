"""Stands around each scheduled task: drops a copy, and records the start and the end."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from celery import states
from celery.app.task import Context
from celery.app.trace import trace_ok_t

from celery_mongo_beat.errors import StoreError, ValidationError, brief
from celery_mongo_beat.model.envelope import Envelope
from celery_mongo_beat.model.run import RUN_STATES
from celery_mongo_beat.settings import Settings
from celery_mongo_beat.store.connection import Connection
from celery_mongo_beat.store.gate import Entry, Gate, Start
from celery_mongo_beat.worker.current import CurrentRun, running
from celery_mongo_beat.worker.keeper import Keeper, Write

log = logging.getLogger(__name__)

_NOT_RUN = trace_ok_t(None, None, None, None)  # as Celery answers for a duplicate of its own
_POSTPONE_SECONDS = 3
_RETRY_SECONDS = 0.05
_MOST_RESENT_SLOTS = 100


class Guard:
    def __init__(self, settings: Settings) -> None:
        self.gate = Gate(Connection(settings))
        self._keepers: dict[int, Keeper] = {}
        self._resent_slots: deque[float] = deque(maxlen=_MOST_RESENT_SLOTS)

    @property
    def keeper(self) -> Keeper:
        """One for each process: a thread does not survive a fork."""
        pid = os.getpid()
        if pid not in self._keepers:
            self._keepers.setdefault(pid, Keeper(self.gate))
        return self._keepers[pid]

    def finish(self) -> None:
        if keeper := self._keepers.get(os.getpid()):
            keeper.finish(seconds=2)

    def run(self, task: Any, envelope: Envelope, request: Context, trace: Callable[[], Any]) -> Any:
        if not self._admits(task, envelope, request):
            return _NOT_RUN
        current = CurrentRun(envelope, self.gate.memory)
        self.keeper.hold(current, envelope.id)
        reset = running.set(current)
        try:
            result = trace()
        finally:
            running.reset(reset)
            self.keeper.release(current)
        self.keeper.write(self._ending(envelope, request.retries, result.info, current))
        return result

    def discard(self, envelope: Envelope, retries: int, **outcome: Any) -> None:
        """From the worker's main process, whose event loop must not wait for MongoDB."""
        self.keeper.write_later(lambda _: self.gate.discard(envelope, retries, **outcome))

    def _admits(self, task: Any, envelope: Envelope, request: Context) -> bool:
        keeper, start = self.keeper, Start(envelope, str(request.hostname), request.retries)
        spent: tuple[str, ...] = ()
        if (request.delivery_info or {}).get("redelivered"):
            # `acks_late` asks for unfinished work to be done again. Otherwise an ack was lost.
            spent = ("succeeded",) if task.acks_late else RUN_STATES
        # A retry has been through here before.
        may_be_copy = not request.retries and self._slot_was_resent(envelope)
        patience, began = self._patience(task, request), time.monotonic()
        while True:
            left = patience - (time.monotonic() - (keeper.failing_since or began))
            if may_be_copy and keeper.records_may_lag:
                if _postponed(task, request):
                    return False
                continue
            if left <= 0 and not may_be_copy:
                keeper.start_later(start)
                return True
            try:
                entry = self.gate.enter(start, spent, patience if may_be_copy else left)
                return self._decide(envelope, request, entry)
            except StoreError as error:
                keeper.failed(error, since=began)
                # Our own write may have arrived.
                spent = tuple(state for state in spent if state != "running")
                time.sleep(_RETRY_SECONDS)

    def _slot_was_resent(self, envelope: Envelope) -> bool:
        """A first send can arrive after its copy. Batches fail whole, so any resend is a sign."""
        slot = envelope.slot.timestamp()
        known = slot in self._resent_slots
        if envelope.resent and not known:
            self._resent_slots.append(slot)
        return known or envelope.resent

    def _patience(self, task: Any, request: Context) -> float:
        """How long an outage holds first sends up. The wait counts against a time limit."""
        limits = (*(request.timelimit or ()), task.time_limit, task.soft_time_limit)
        lock_ttl = self.gate.settings.lock_ttl.total_seconds()
        return float(min([lock_ttl, *(limit / 4 for limit in limits if limit)]))

    def _decide(self, envelope: Envelope, request: Context, entry: Entry) -> bool:
        if not entry.admitted:
            log.info("Dropped a copy of run %s of %r", envelope.id, envelope.name)
            return False
        if entry.was_given_up and envelope.exclusive and not self.gate.retake_hold(envelope):
            log.info("Dropped run %s of %r: a later one has begun", envelope.id, envelope.name)
            outcome: dict[str, Any] = {"state": "skipped", "reason": "overlap"}
            self.keeper.write(partial(self.gate.leave, envelope, request.retries, **outcome))
            return False
        return True

    def _ending(self, envelope: Envelope, retries: int, info: Any, current: CurrentRun) -> Write:
        leave = partial(self.gate.leave, envelope, retries)
        if info is None:
            try:
                saved = current.state_to_save()
            except ValidationError as fault:
                log.error("Run %s of %r: %s", envelope.id, envelope.name, fault)
                return partial(leave, state="failed", error=brief(fault))
            return partial(leave, state="succeeded", **({"saved_state": saved} if saved else {}))
        error = info.retval
        if info.state == states.RETRY or (info.state == states.REJECTED and error.requeue):
            wait, cause = _wait_of(error), brief(getattr(error, "exc", None) or error)
            return lambda _: self.gate.await_retry(envelope, retries, wait, cause)
        if info.state == states.IGNORED:
            return partial(leave, state="ignored")
        return partial(leave, state="failed", error=brief(error))


def _wait_of(retry: Any) -> timedelta:
    when = getattr(retry, "when", None)
    if isinstance(when, datetime):
        return max(when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC), timedelta())
    return timedelta(seconds=when if isinstance(when, int | float) else 0)


def _postponed(task: Any, request: Context) -> bool:
    """Put the message back, to be judged when MongoDB answers. If that fails too, it waits here."""
    try:
        task.signature_from_request(request).apply_async(countdown=_POSTPONE_SECONDS)
    except Exception:  # Each broker has errors of its own.
        time.sleep(_POSTPONE_SECONDS)
        return False
    return True
