"""The firing path: find what is due, claim it, advance it.

- A lease is a beat's token in a schedule's document. It lasts while that beat checks in.
- A claim succeeds only on the revision that the beat planned from. Every edit makes a new one.
- An edit leaves the lease in place. The beat sees the new revision, and does not send.
- `claimed_for` outlives a freed lease, so the next beat plans the same slots and task ids.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from pymongo import UpdateMany

from celery_mongo_beat.model.schedule import API, Schedule, standing
from celery_mongo_beat.model.stored import Damaged
from celery_mongo_beat.store.connection import FORMAT, Document, Part, retried
from celery_mongo_beat.store.documents import as_update, fence, progress_fields
from celery_mongo_beat.store.schedules import new_revision

_DAMAGED_RECHECK = timedelta(seconds=10)
_SCANNED = {"_id": True, "revision": True, "due_at": True, "priority": True}


class Due(NamedTuple):
    name: str
    revision: Any
    at: datetime
    priority: int
    weight: int = 1  # unknown until it is read


class Leases(Part):
    name = "schedules"

    def due_query(self, until: datetime, limit: int, skip: int = 0) -> Document:
        """The `find` command for unleased schedules, most urgent first."""
        return {
            "find": self.collection.name,
            "filter": {**self.scope, "v": FORMAT, "lease": "", "due_at": {"$lte": until}},
            "projection": _SCANNED,
            "sort": {"priority": -1, "due_at": 1},
            "hint": "due_by_queue" if self.settings.queues else "due",
            "skip": skip,
            "limit": limit,
            "batchSize": limit,
            "singleBatch": True,
        }

    @retried
    def due(self, until: datetime, limit: int, skip: int = 0) -> list[Due]:
        found = self.connection.command(self.due_query(until, limit, skip))["cursor"]
        start = len(self.id_prefix)
        return [
            Due(
                each["_id"][start:],
                each.get("revision"),
                each["due_at"] if isinstance(each["due_at"], datetime) else until,
                each["priority"] if isinstance(each.get("priority"), int) else 0,
            )
            for each in found["firstBatch"]
            if str(each["_id"]).startswith(self.id_prefix)
        ]

    @retried
    def first_due(self, after: datetime, until: datetime) -> datetime | None:
        query = {**self.scope, "v": FORMAT, "lease": "", "due_at": {"$gt": after, "$lte": until}}
        first = self.collection.find_one(query, {"due_at": True}, sort=[("due_at", 1)])
        return first["due_at"] if first else None

    @retried
    def claim(self, token: str, claims: Sequence[tuple[Schedule, datetime]]) -> set[str]:
        """Lease each schedule for the slots up to its time. Returns the names that were won."""
        alike: dict[tuple[datetime | None, datetime], list[Schedule]] = defaultdict(list)
        for schedule, claimed_for in claims:
            alike[schedule.claimed_for, claimed_for].append(schedule)
        writes = [
            UpdateMany(
                # A claim keeps the revision. One that came and went since the plan may have sent.
                self._fence(group, token) | {"$or": [{"claimed_for": seen}, {"lease": token}]},
                {"$set": {"lease": token, "claimed_for": at}},
            )
            for (seen, at), group in alike.items()
        ]
        won = self.collection.bulk_write(writes, ordered=False).matched_count
        schedules = [schedule for schedule, _ in claims]
        if won == len(claims):
            return {schedule.name for schedule in schedules}
        return self._held(token, schedules) if won else set()

    @retried
    def unchanged(self, token: str, schedules: Sequence[Schedule]) -> set[str]:
        """The names that are still leased to `token`, at the revision that was claimed."""
        return self._held(token, schedules)

    @retried
    def give_back(self, token: str, schedules: Iterable[Schedule]) -> None:
        """Undo claims from which nothing was sent."""
        by_time: dict[datetime | None, list[str]] = defaultdict(list)
        for schedule in schedules:
            by_time[schedule.claimed_for].append(self.id_prefix + schedule.name)
        writes = [
            UpdateMany(
                {"_id": {"$in": ids}, "lease": token}, as_update({"lease": "", "claimed_for": at})
            )
            for at, ids in by_time.items()
        ]
        if writes:
            self.collection.bulk_write(writes, ordered=False)

    @retried
    def advance(
        self, token: str, moves: Sequence[tuple[Schedule, Schedule]], now: datetime
    ) -> bool:
        """Write each (old, new) and end its lease. False if any was edited in the meantime."""
        # Schedules that share a trigger move alike, and one write for them all is far quicker.
        alike: dict[tuple[Any, ...], list[Schedule]] = defaultdict(list)
        updates: dict[tuple[Any, ...], Document] = {}
        for old, new in moves:
            stands, runs = standing(new), new.run_count - old.run_count
            sent: Document = {"last_run_at": new.last_run_at} if runs else {}
            if new.queue != old.queue:
                sent["queue"] = new.queue
            key = (new.cursors, new.pending, new.holder, stands, runs, *sent.values())
            if stands.state == "finished":
                key += (new.source == API, new.rules)
            if key not in updates:
                fields = progress_fields(new, stands, now + self.settings.history_ttl)
                fields |= {"lease": "", "claimed_for": None, **sent}
                updates[key] = as_update(fields, run_count=runs)
            alike[key].append(old)
        writes = [UpdateMany(self._fence(olds, token), updates[key]) for key, olds in alike.items()]
        return self.collection.bulk_write(writes, ordered=False).matched_count == len(moves)

    @retried
    def tokens(self) -> list[Any]:
        """Every token that holds a lease in this app."""
        query = {"app": self.settings.app, "v": FORMAT, "lease": {"$gt": ""}}
        return self.collection.distinct("lease", query)

    @retried
    def free(self, tokens: Sequence[str]) -> int:
        query = {**self.scope, "v": FORMAT, "lease": {"$in": list(tokens)}}
        return self.collection.update_many(query, {"$set": {"lease": ""}}).modified_count

    @retried
    def set_aside(self, damaged: Damaged, now: datetime) -> None:
        """Mark a damaged document, and look at it again now and then in case it is repaired."""
        fields = {
            "state": "error",
            "fault": {"message": damaged.cause, "since": now, "retry_at": now + _DAMAGED_RECHECK},
            "due_at": now + _DAMAGED_RECHECK,
            "revision": new_revision(),
        }
        query = {"_id": self.id_prefix + damaged.name, "revision": {"$eq": damaged.revision}}
        self.collection.update_one(query | {"v": FORMAT}, {"$set": fields})

    def _held(self, token: str, schedules: Sequence[Schedule]) -> set[str]:
        query = self._fence(schedules, token) | {"lease": token}
        found = self.collection.find(query, {"_id": True}, batch_size=len(schedules) + 1)
        return {each["_id"][len(self.id_prefix) :] for each in found}

    def _fence(self, schedules: Sequence[Schedule], token: str) -> Document:
        # Our own token passes too, which makes a repeated claim harmless.
        return fence(self.id_prefix, schedules) | {"lease": {"$in": ["", token]}}
