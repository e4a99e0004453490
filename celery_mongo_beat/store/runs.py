"""Run records: what beat writes on sending, and history."""

from collections.abc import Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from pymongo import UpdateOne

from celery_mongo_beat.errors import NotFoundError, show
from celery_mongo_beat.model.misfire import slot_id, without_first
from celery_mongo_beat.model.run import OPEN_STATES, Run, RunRecord, Skip
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.store.connection import (
    FORMAT,
    Document,
    Part,
    duplicates_in,
    retried,
)

_NOT_SKIPPED = {"$ne": "skipped"}
_RECORD_FIELDS = [field.name for field in fields(RunRecord) if field.name != "id"]


class Sent(NamedTuple):
    schedule: Schedule
    run: Run
    queue: str | None
    sent_at: datetime
    starts_at: datetime  # later than `sent_at` for a message with an ETA
    expires_at: datetime | None


def record_of(document: Document) -> RunRecord:
    known = {name: document[name] for name in _RECORD_FIELDS if document.get(name) is not None}
    return RunRecord(id=document["_id"], **known)


def skip_record(schedule: Schedule, skip: Skip) -> RunRecord:
    return RunRecord(
        id=skip.id,
        app=schedule.app,
        name=schedule.name,
        state="skipped",
        slot=skip.slot,
        trigger=skip.trigger,
        task=schedule.definition.task,
        queue=schedule.queue,
        reason=skip.reason,
        count=skip.slots,
        last_slot=skip.last_slot,
    )


class Runs(Part):
    name = "runs"

    @retried
    def record_sent(self, sends: Sequence[Sent], beat: str) -> None:
        documents = [self._sent_document(each, beat) for each in sends]
        if not documents:
            return
        # A quick worker, or an earlier send, may have made the record: add only what it lacks.
        known = duplicates_in(lambda: self.collection.insert_many(documents, ordered=False))
        writes = []
        for document in (documents[index] for index in known):
            ours = {k: v for k, v in document.items() if k != "check_at"}
            merged = {"$mergeObjects": [{"$literal": ours}, "$$ROOT"]}
            writes.append(UpdateOne({"_id": ours["_id"]}, [{"$replaceWith": merged}]))
        if writes:
            self.collection.bulk_write(writes, ordered=False)

    @retried
    def record_skips(self, skips: Sequence[tuple[Schedule, Skip]], now: datetime) -> None:
        writes = []
        for schedule, skip in skips:
            record = skip_record(schedule, skip)
            first = {name: getattr(record, name) for name in ("app", "name", "state", "slot")}
            first |= {name: getattr(record, name) for name in ("trigger", "task", "queue")}
            update: Document = {
                "$setOnInsert": {"v": FORMAT, "uid": schedule.uid, **first},
                "$set": {
                    "reason": skip.reason,
                    "last_slot": skip.last_slot,
                    "expire_at": now + self.settings.history_ttl,
                },
            }
            # Overlap skips arrive one by one. Any other stretch is always stated whole.
            grows = skip.reason == "overlap"
            update["$inc" if grows else "$max"] = {"count": skip.slots}
            query = {"_id": skip.id, "last_slot": {"$lt": skip.last_slot}}
            writes.append(UpdateOne(query, update, upsert=True))
        if writes:  # An existing id means that these slots are already counted.
            duplicates_in(lambda: self.collection.bulk_write(writes, ordered=False))

    @retried
    def recorded(self, ids: Sequence[str], *, still_open: bool = False) -> set[str]:
        """Those of `ids` that have been sent."""
        query = {"_id": {"$in": ids}, "state": {"$in": OPEN_STATES} if still_open else _NOT_SKIPPED}
        return {each["_id"] for each in self.collection.find(query, ["_id"])} if ids else set()

    def less_sent(self, skips: Sequence[tuple[Schedule, Skip]]) -> list[tuple[Schedule, Skip]]:
        """A beat that died after publishing leaves a cursor on a slot that has run."""
        firsts = {k.id: slot_id(s.uid, k.trigger, k.slot) for s, k in skips if s.claimed_for}
        sent = self.recorded(list(firsts.values()))
        trimmed = ((s, without_first(s, k) if firsts.get(k.id) in sent else k) for s, k in skips)
        return [(schedule, skip) for schedule, skip in trimmed if skip]

    @retried
    def history(
        self,
        name: str | None,
        states: Sequence[str],
        since: datetime | None,
        until: datetime | None,
        before: str | None,
        limit: int,
    ) -> list[RunRecord]:
        """Latest slot first. `before` is the id of the last record of the previous page."""
        query: Document = {**self.scope, "v": FORMAT}
        slots: dict[str, Any] = {}
        if name is not None:
            query["name"] = {"$eq": name}
        if states:
            query["state"] = {"$in": list(states)}
        if since:
            slots["$gte"] = since
        if until:
            slots["$lte"] = until
        if before is not None:
            last = self.collection.find_one({**self.scope, "_id": {"$eq": before}}, {"slot": True})
            if last is None:
                raise NotFoundError(f"no run has the id {show(before)}; it may have expired")
            slots["$lte"] = min(last["slot"], until or last["slot"])
            query["$nor"] = [{"slot": last["slot"], "_id": {"$gte": before}}]
        if slots:
            query["slot"] = slots
        found = self.collection.find(query, sort=[("slot", -1), ("_id", -1)], limit=limit)
        return [record_of(each) for each in found]

    @retried
    def rename(self, uid: str, old: str, new: str) -> None:
        with self.connection.taking_long():
            query = {"app": self.settings.app, "name": old, "uid": uid}
            self.collection.update_many(query, {"$set": {"name": new}})

    def _sent_document(self, sent: Sent, beat: str) -> Document:
        schedule, run = sent.schedule, sent.run
        give_up_at = sent.starts_at + self.settings.start_timeout
        document = {
            "_id": run.id,
            "v": FORMAT,
            "app": schedule.app,
            "name": schedule.name,
            "uid": schedule.uid,
            "task": schedule.definition.task,
            "queue": sent.queue,
            "trigger": run.trigger,
            "cause": run.cause,
            "slot": run.slot,
            "due_at": run.due_at,
            "priority": run.priority,
            "state": "sent",
            "sent_at": sent.sent_at,
            "beat": beat,
            "check_at": min(give_up_at, sent.expires_at or give_up_at),
        }
        if sent.expires_at:
            document["message_expires_at"] = sent.expires_at
        if run.kwargs:
            document["kwargs"] = run.kwargs
        if run.recoveries:
            document["recoveries"] = run.recoveries
        return document
