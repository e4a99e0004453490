"""Reading and writing schedules."""

import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from itertools import islice
from typing import Any, TypeVar

from pymongo import DeleteOne, ReplaceOne, UpdateOne

from celery_mongo_beat.errors import ConflictError
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged, Filter, Outcomes
from celery_mongo_beat.store.connection import (
    CHUNK,
    FORMAT,
    Connection,
    Document,
    Part,
    duplicates_in,
    retried,
)
from celery_mongo_beat.store.documents import (
    OUTCOME_FIELDS,
    as_update,
    changeable_fields,
    from_document,
    outcomes_of,
    to_document,
)
from celery_mongo_beat.store.runs import Runs

T = TypeVar("T")
Change = Callable[[Schedule], Edit | Schedule | None]

NOT_NEWER = {"v": {"$not": {"$gt": FORMAT}}}

_WITHOUT_OUTCOMES = dict.fromkeys(OUTCOME_FIELDS, False)
_MOST_RACES = 100


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def new_revision() -> int:
    """Revisions start far apart, so one list of them fences a write to many documents."""
    return secrets.randbits(62) | 1 << 40


def _hint(query: Document) -> str | None:
    """Given a list of ids and an app, the server may choose to walk through the whole app."""
    return "_id_" if "$in" in query.get("_id", ()) else None


class ScheduleStore(Part):
    name = "schedules"

    def __init__(self, connection: Connection, runs: Runs) -> None:
        super().__init__(connection)
        self._runs = runs

    def read(self, names: Iterable[str]) -> dict[str, Schedule | Damaged]:
        found: dict[str, Schedule | Damaged] = {}
        for chunk in chunks(names):
            documents = self._find({**self.scope, **self._named(chunk)}, _WITHOUT_OUTCOMES)
            found |= {each.name: each for each in map(from_document, documents)}
        return found

    def page(
        self, which: Filter, after: str | None, limit: int
    ) -> list[tuple[Schedule | Damaged, Outcomes]]:
        """In order of name."""
        documents = self._find(self.query(which, after), None, limit)
        return [(from_document(each), outcomes_of(each)) for each in documents]

    def each(self, which: Filter) -> Iterator[Schedule | Damaged]:
        for documents in self._pages(which, _WITHOUT_OUTCOMES):
            yield from map(from_document, documents)

    def names(self, which: Filter) -> Iterator[str]:
        for documents in self._pages(which, {"_id": True}):
            yield from (each["_id"].removeprefix(self.id_prefix) for each in documents)

    @retried
    def count(self, which: Filter) -> int:
        query = self.query(which)
        if which.names is None and which != Filter():
            del query["_id"]  # With only equalities left, the server counts index keys.
        with self._patience(which):
            return self.collection.count_documents(query)

    @retried
    def sources(self) -> list[str]:
        return [
            str(each) for each in self.collection.distinct("source", {"app": self.settings.app})
        ]

    def queues_of(self, names: Iterable[str]) -> dict[str, str | None]:
        """Which names are taken, and in which queue, even if that is not one of ours."""
        return {
            each["_id"].removeprefix(self.id_prefix): each.get("queue")
            for chunk in chunks(names)
            for each in self._find(self._named(chunk), {"queue": True})
        }

    def parents_of(self, names: Iterable[str]) -> Iterator[Schedule]:
        for chunk in chunks(names):
            found = self.each(Filter(parent_of=tuple(chunk)))
            yield from (each for each in found if isinstance(each, Schedule))

    def provisional(self) -> list[Schedule | Damaged]:
        query = {**self._with_unrouted(), "provisional": True}
        return [from_document(each) for each in self._find(query, _WITHOUT_OUTCOMES, CHUNK)]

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
                query = {**self._with_unrouted(), **self._named(names)}
                chunk = [from_document(each) for each in self._find(query, _WITHOUT_OUTCOMES)]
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
            return self.collection.delete_many(query, hint=_hint(query)).deleted_count

    def rename(self, old: Schedule, name: str) -> None:
        """Keeps the uid, so that a run sent under either name has one task id."""
        # History moves first: once the old name is gone, no later sync would finish the job.
        self._runs.rename(old.uid, old.name, name)
        for _ in range(_MOST_RACES):
            if self._move(self.id_prefix + old.name, name):
                self._runs.rename(old.uid, old.name, name)
                return
        raise ConflictError(f"{old.name!r} keeps being changed by someone else")

    def query(self, which: Filter, after: str | None = None) -> Document:
        # "0" is the character after "/", so this range holds exactly the app's ids.
        ids: Document = {"$gt": self.id_prefix + (after or ""), "$lt": self.id_prefix[:-1] + "0"}
        if which.names is not None:
            ids["$in"] = [self.id_prefix + name for name in which.names]
        equal = {
            "state": which.state,
            "group": which.group,
            "task": which.task,
            "source": which.source,
            "calendar_names": which.calendar,
            "paused_by": which.paused_by,
        }
        query = {**self.scope, "_id": ids}
        query |= {field: {"$eq": value} for field, value in equal.items() if value is not None}
        if which.queue is not None:
            query["queue"] = {**query.get("queue", {}), "$eq": which.queue}
        if which.parent_of is not None:
            query["children"] = {"$in": list(which.parent_of), "$exists": True}
        if which.failing:
            query["failures"] = {"$gt": 0}
        if which.due_before:
            query |= {"v": FORMAT, "lease": {"$gte": ""}, "due_at": {"$lt": which.due_before}}
        if which.search:
            text = re.escape(which.search).replace("\0", r"\x00")
            query["$or"] = [
                {"_id": {"$regex": f"/.*{text}", "$options": "i"}},
                {"task": {"$regex": text, "$options": "i"}},
            ]
        return query

    def _try_to_modify(
        self, chunk: list[Schedule | Damaged], change: Change, now: datetime, changed: set[str]
    ) -> list[str]:
        """Returns the names to look at again, if any write lost a race."""
        writes: dict[str, UpdateOne] = {}
        skipped = []
        for old, (new, skips) in self._edits([s for s in chunk if isinstance(s, Schedule)], change):
            if new == old:
                continue
            fields = changeable_fields(new, now + self.settings.history_ttl)
            # A claim makes no new revision, so its fields are written only on purpose.
            fence = {"_id": self.id_prefix + old.name, "revision": old.revision}
            if (new.lease, new.claimed_for) != (old.lease, old.claimed_for):
                fields |= {"lease": new.lease, "claimed_for": new.claimed_for}
                fence["lease"] = old.lease
            writes[old.name] = UpdateOne(fence, as_update(fields))
            skipped += [(old, skip) for skip in skips]
        if skipped:  # First, so that a crash leaves no slot unexplained.
            self._runs.record_skips(self._runs.less_sent(skipped), now)
        changed.update(writes)
        done = not writes or self._write(list(writes.values())) == len(writes)
        return [] if done else list(writes)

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

    def _patience(self, which: Filter) -> AbstractContextManager[None]:
        few = which.names is not None and len(which.names) <= 5 * CHUNK
        return nullcontext() if few else self.connection.taking_long()

    def _named(self, names: Iterable[str]) -> Document:
        return {"_id": {"$in": [self.id_prefix + name for name in names]}}

    def _with_unrouted(self) -> Document:
        queues = self.settings.queues
        return self.scope | ({"queue": {"$in": [*queues, None]}} if queues else {})

    def _pages(self, which: Filter, projection: Document) -> Iterator[list[Document]]:
        after = None
        while documents := self._find(self.query(which, after), projection, 5 * CHUNK):
            yield documents
            if len(documents) < 5 * CHUNK:
                return
            after = documents[-1]["_id"].removeprefix(self.id_prefix)

    @retried
    def _find(self, query: Document, projection: Document | None, limit: int = 0) -> list[Document]:
        order = [("_id", 1)] if limit else None
        found = self.collection.find(query, projection, limit=limit, sort=order, hint=_hint(query))
        return found.batch_size(5 * CHUNK).to_list()

    @retried
    def _insert(self, documents: list[Document]) -> list[int]:
        return duplicates_in(lambda: self.collection.insert_many(documents, ordered=False))

    @retried
    def _write(self, writes: list[UpdateOne]) -> int:
        return self.collection.bulk_write(writes, ordered=False).matched_count

    @retried
    def _update_many(self, which: Filter, query: Document, update: Any) -> int:
        with self._patience(which):
            return self.collection.update_many(query, update, hint=_hint(query)).matched_count
