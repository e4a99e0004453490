"""A worker's writes to run records. Each is one round trip, and timed by the server's clock."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, TypeVar

from pymongo import UpdateOne

from celery_mongo_beat.model.envelope import Envelope
from celery_mongo_beat.model.run import HOLD_IN_LOCK_TTLS, OPEN_STATES, RUN_STATES
from celery_mongo_beat.model.stored import Outcomes
from celery_mongo_beat.store.connection import FORMAT, Document, Part, id_prefix, retried
from celery_mongo_beat.store.documents import OUTCOME_FIELDS, outcomes_of

T = TypeVar("T")

_PATIENCE_SECONDS = 3


class Start(NamedTuple):
    envelope: Envelope
    worker: str
    retries: int


class Entry(NamedTuple):
    admitted: bool
    was_given_up: bool  # beat had recorded it as lost or missed, so it has no hold


class Gate(Part):
    """Its writes are tried once: a task must not wait out an outage."""

    name = "runs"

    @property
    def hold(self) -> timedelta:
        return self.settings.lock_ttl * HOLD_IN_LOCK_TTLS

    def enter(self, start: Start, spent: Sequence[str], seconds: float) -> Entry:
        """Record the start, unless another send of this run has started first.

        `spent` is for a redelivery: the states in which this same try must not begin again.
        """
        envelope, update = start.envelope, self._entry(start, spent, timedelta())
        query, fields = {"_id": str(envelope.id)}, ["token", "state", "retries"]
        before = self.connection.once(
            lambda: self.collection.find_one_and_update(query, update, fields, upsert=True) or {},
            min(seconds, _PATIENCE_SECONDS),
        )
        tried = before.get("retries", -1)
        fresh = tried < start.retries or (tried == start.retries and before["state"] not in spent)
        admitted = before.get("token") in (None, envelope.token) and (fresh or not spent)
        return Entry(admitted, before.get("state") in ("lost", "skipped"))

    def enter_late(self, starts: Sequence[tuple[Start, timedelta]]) -> None:
        """For runs that began, that long ago, while MongoDB was down."""
        writes = [
            UpdateOne(
                {"_id": str(start.envelope.id)}, self._entry(start, RUN_STATES, ago), upsert=True
            )
            for start, ago in starts
        ]
        self._once(lambda: self.collection.bulk_write(writes, ordered=False))

    def leave(self, envelope: Envelope, retries: int, ago: timedelta, **outcome: Any) -> None:
        """Record the end of a run that `enter` admitted."""
        changes = {**_literals(**outcome), "ended_at": _from_now(-ago), "check_at": "$$NOW"}
        stale = ("expire_at", *({"error", "worker_died"} - outcome.keys()))
        self._change(envelope, _same_try(envelope, retries), changes, stale)

    def await_retry(self, envelope: Envelope, retries: int, wait: timedelta, error: str) -> None:
        changes = {
            **_literals(state="retrying", error=error),
            "check_at": _from_now(wait + self.settings.start_timeout),
        }
        self._change(envelope, _same_try(envelope, retries), changes, ("expire_at",))

    def discard(self, envelope: Envelope, retries: int, **outcome: Any) -> None:
        """Record an end that only the worker's main process saw, unless one is known already."""
        state = {"$ifNull": ["$state", "sent"]}
        unended = {"$in": [state, [*OPEN_STATES, "lost"]]}
        changes = {**_literals(**outcome), "ended_at": "$$NOW", "check_at": "$$NOW"}
        self._change(envelope, {"$and": [_same_try(envelope, retries), unended]}, changes, ())

    def renew(self, ids: Sequence[str]) -> None:
        query = {"_id": {"$in": list(ids)}, "state": "running"}
        update = [{"$set": {"check_at": _from_now(self.hold)}}]
        self._once(lambda: self.collection.update_many(query, update))

    def retake_hold(self, envelope: Envelope) -> bool:
        """For a run that starts after beat gave up on it. False if another run now has the hold."""
        query = {**_schedule_of(envelope), "v": FORMAT}
        blocked = {"$cond": [{"$in": ["$state", ["active", "finished"]]}, "blocked", "$state"]}
        update = {"holder": envelope.id, "state": blocked, "revision": {"$add": ["$revision", 1]}}

        def retake() -> bool:
            schedules = self.connection.collection("schedules")
            free = query | {"holder": {"$in": [None, envelope.id]}}
            taken = schedules.update_one(free, [{"$set": update}]).matched_count
            return bool(taken) or schedules.find_one(query, {"_id": True}) is None

        return self._once(retake)

    @retried
    def memory(self, envelope: Envelope) -> Outcomes:
        """What earlier runs of the schedule left behind."""
        # Settling copies from a record to the schedule, so reading in this order misses nothing.
        query = {"app": envelope.app, "check_at": {"$exists": True}, "state": "succeeded"}
        unsettled = self.collection.find(query | {"uid": envelope.uid}, hint="unsettled").to_list()
        schedules = self.connection.collection("schedules")
        known = outcomes_of(schedules.find_one(_schedule_of(envelope), OUTCOME_FIELDS) or {})
        for record in unsettled:
            slot: datetime = record["slot"]
            known = known._replace(
                last_success_slot=max(slot, known.last_success_slot or slot),
                saved_state=record.get("saved_state", known.saved_state),
            )
        return known

    def _entry(self, start: Start, spent: Sequence[str], ago: timedelta) -> list[Document]:
        envelope, worker, retries = start
        changes = {
            **_literals(token=envelope.token, state="running", worker=worker, retries=retries),
            "started_at": {"$ifNull": ["$started_at", _from_now(-ago)]},
            "check_at": _from_now(self.hold),
        }
        unspent = {"$not": {"$in": ["$state", list(spent)]}}
        this_try = {"$and": [{"$eq": ["$retries", retries]}, unspent]}
        fresh = {"$or": [not spent, {"$lt": [{"$ifNull": ["$retries", -1]}, retries]}, this_try]}
        stale = ("ended_at", "expire_at", "worker_died", "reason", "last_slot")
        return _pipeline(envelope, {"$and": [_ours(envelope), fresh]}, changes, stale)

    def _change(
        self, envelope: Envelope, condition: Document, changes: Document, stale: Sequence[str]
    ) -> None:
        update = _pipeline(envelope, condition, changes, stale)
        self._once(
            lambda: self.collection.update_one({"_id": str(envelope.id)}, update, upsert=True)
        )

    def _once(self, operation: Callable[[], T]) -> T:
        return self.connection.once(operation, _PATIENCE_SECONDS)


def _pipeline(
    envelope: Envelope, condition: Document, changes: Document, stale: Sequence[str]
) -> list[Document]:
    """Makes the record if beat has not; on `condition`, changes it and drops its `stale` fields."""
    known = ("app", "name", "uid", "task", "queue", "trigger", "cause", "slot")
    identity = _literals(v=FORMAT, **{name: getattr(envelope, name) for name in known})
    kept = {"$not": {"$in": ["$$this.k", list(stale)]}}
    rest = {"$arrayToObject": {"$filter": {"input": {"$objectToArray": "$$ROOT"}, "cond": kept}}}
    changed = {"$mergeObjects": [identity, rest, changes]}
    return [{"$replaceWith": {"$cond": [condition, changed, "$$ROOT"]}}]


def _schedule_of(envelope: Envelope) -> Document:
    return {"_id": id_prefix(envelope.app) + envelope.name, "uid": {"$eq": envelope.uid}}


def _ours(envelope: Envelope) -> Document:
    token = {"$literal": envelope.token}
    return {"$eq": [{"$ifNull": ["$token", token]}, token]}


def _same_try(envelope: Envelope, retries: int) -> Document:
    """A retry can start before the try that sent it has recorded its own end."""
    return {"$and": [_ours(envelope), {"$lte": [{"$ifNull": ["$retries", 0]}, retries]}]}


def _literals(**values: Any) -> Document:
    return {name: {"$literal": value} for name, value in values.items()}


def _from_now(offset: timedelta) -> Document:
    return {"$add": ["$$NOW", offset // timedelta(milliseconds=1)]}
