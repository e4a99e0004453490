"""Writing schedules."""

import secrets
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any

import bson
from pymongo import DeleteOne, ReplaceOne, UpdateMany

from celery_mongo_beat.errors import ConflictError
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged, Filter
from celery_mongo_beat.store.connection import (
    CHUNK,
    FORMAT,
    Connection,
    Document,
    duplicates_in,
    retried,
)
from celery_mongo_beat.store.documents import (
    as_update,
    changed_fields,
    fence,
    to_document,
)
from celery_mongo_beat.store.reading import ScheduleReader, chunks, hint_for
from celery_mongo_beat.store.runs import Runs

Change = Callable[[Schedule], Edit | Schedule | None]

NOT_NEWER = {"v": {"$not": {"$gt": FORMAT}}}

_MOST_RACES = 100


def new_revision() -> int:
    """Revisions start far apart, so one list of them fences a write to many documents."""
    return secrets.randbits(62) | 1 << 40


class ScheduleStore(ScheduleReader):
    def __init__(self, connection: Connection, runs: Runs) -> None:
        super().__init__(connection)
        self._runs = runs

    def insert(self, schedules: Sequence[Schedule], now: datetime) -> list[str]:
        """Returns the names that someone else had taken."""
        taken: list[str] = []
        for chunk in chunks(schedules, 5 * CHUNK):
            clashes = [chunk[i] for i in self._insert([self._new(each, now) for each in chunk])]
            if clashes:  # Our own first try may have arrived although its reply did not.
                query = self._named([each.name for each in clashes])
                uids = {each.get("uid") for each in self._find(query, {"uid": True})}
                taken += [each.name for each in clashes if each.uid not in uids]
        return taken

    @retried
    def overwrite(self, damaged: Damaged, schedule: Schedule, now: datetime) -> None:
        query = {"_id": self.id_prefix + damaged.name, **NOT_NEWER}
        self.collection.replace_one(query, self._new(schedule, now))

    def modify(self, read: Iterable[Schedule | Damaged], change: Change, now: datetime) -> int:
        """Apply `change` to each, and again to a fresh copy if another write got in between.

        It must leave a schedule that it has already changed as it is. Returns how many changed.
        """
        changed: set[str] = set()
        for chunk in chunks(read):
            for _ in range(_MOST_RACES):
                names = self._try_to_modify(chunk, change, now, changed)
                if not names:
                    break
                chunk = self.reread(names)
            else:
                raise ConflictError(f"{names[0]!r} keeps being changed by someone else")
        return len(changed)

    def pause(self, which: Filter, by: str, reason: str | None, now: datetime) -> int:
        """`edits.paused`, as one write for any number of schedules."""
        fields = {
            "paused_by": {"$setUnion": [{"$ifNull": ["$paused_by", []]}, [by]]},
            "paused_at": {"$ifNull": ["$paused_at", now]},
            "pause_reason": {"$literal": reason} if reason else "$pause_reason",
            "state": "paused",
            "due_at": {"$ifNull": [{"$min": "$pending.due_at"}, "$$REMOVE"]},
            "expire_at": "$$REMOVE",
            "revision": {"$add": ["$revision", 1]},
        }
        query = self.query(which) | {"v": FORMAT, "revision": {"$type": "number"}}
        query["$expr"] = {"$isArray": {"$ifNull": ["$paused_by", []]}}
        if not reason:
            query["paused_by"] = {"$ne": by}
        return self._update_many(which, query, [{"$set": fields}])

    @retried
    def delete(self, which: Filter) -> int:
        with self._patience(which):
            query = self.query(which) | NOT_NEWER
            return self.collection.delete_many(query, hint=hint_for(query)).deleted_count

    def rename(self, old: Schedule, name: str) -> None:
        """Keeps the uid, so that a run sent under either name has one task id."""
        # History moves first: once the old name is gone, no later sync would finish the job.
        self._runs.rename(old.uid, old.name, name)
        for _ in range(_MOST_RACES):
            if self._move(self.id_prefix + old.name, name):
                self._runs.rename(old.uid, old.name, name)
                return
        raise ConflictError(f"{old.name!r} keeps being changed by someone else")

    def _try_to_modify(
        self, chunk: list[Schedule | Damaged], change: Change, now: datetime, changed: set[str]
    ) -> list[str]:
        """Returns the names to look at again, if any write lost a race."""
        # Schedules that change alike, as in a group that is resumed, take one write between them.
        alike: dict[bytes, tuple[Document, list[Schedule]]] = {}
        skipped = []
        for old, (new, skips) in self._edits([s for s in chunk if isinstance(s, Schedule)], change):
            if new == old:
                continue
            fields = changed_fields(old, new, now + self.settings.history_ttl)
            key = bson.encode(fields) + old.lease.encode()
            alike.setdefault(key, (fields, []))[1].append(old)
            skipped += [(old, skip) for skip in skips]
        if skipped:  # First, so that a crash leaves no slot unexplained.
            self._runs.record_skips(self._runs.less_sent(skipped), now)
        writes = []
        for fields, olds in alike.values():
            lease = {"lease": olds[0].lease} if "lease" in fields else {}
            writes.append(UpdateMany(fence(self.id_prefix, olds) | lease, as_update(fields)))
        names = [old.name for _, olds in alike.values() for old in olds]
        changed.update(names)
        return [] if not writes or self._write(writes) == len(names) else names

    def _edits(self, olds: list[Schedule], change: Change) -> list[tuple[Schedule, Edit]]:
        """Less any new pending run that was sent already, after an earlier try had added it."""
        results = ((old, change(old) or old) for old in olds)
        edits = [(old, new if isinstance(new, Edit) else Edit(new)) for old, new in results]
        had = {run.id for old in olds for run in old.pending}
        added = [run.id for _, edit in edits for run in edit.schedule.pending if run.id not in had]
        if sent := added and self._runs.recorded(added):
            for index, (old, (new, skips)) in enumerate(edits):
                pending = tuple(run for run in new.pending if run.id not in sent)
                edits[index] = old, Edit(new._replace(pending=pending), skips)
        return edits

    @retried
    def _move(self, old_id: str, name: str) -> bool:
        document = self.collection.find_one({"_id": old_id})
        if document is None:
            return True
        new_id = self.id_prefix + name
        copy = document | {"_id": new_id, "name": name, "lease": "", "revision": new_revision()}
        writes: list[Any] = [
            ReplaceOne({"_id": new_id, "uid": document["uid"]}, copy, upsert=True),
            DeleteOne({"_id": old_id, "revision": document["revision"]}),
        ]
        return self.collection.bulk_write(writes).deleted_count == 1

    def _new(self, schedule: Schedule, now: datetime) -> Document:
        document = to_document(
            self.id_prefix + schedule.name, schedule, now + self.settings.history_ttl
        )
        document["revision"] = new_revision()
        return document

    @retried
    def _insert(self, documents: list[Document]) -> list[int]:
        return duplicates_in(lambda: self.collection.insert_many(documents, ordered=False))

    @retried
    def _write(self, writes: list[UpdateMany]) -> int:
        return self.collection.bulk_write(writes, ordered=False).matched_count

    @retried
    def _update_many(self, which: Filter, query: Document, update: Any) -> int:
        with self._patience(which):
            return self.collection.update_many(query, update, hint=hint_for(query)).matched_count
