"""Finding and reading schedules."""

import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from itertools import islice
from typing import TypeVar

from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.stored import Damaged, Filter, Outcomes
from celery_mongo_beat.store.connection import (
    CHUNK,
    FORMAT,
    Document,
    Part,
    retried,
)
from celery_mongo_beat.store.documents import (
    OUTCOME_FIELDS,
    from_document,
    outcomes_of,
)

T = TypeVar("T")

_WITHOUT_OUTCOMES = dict.fromkeys(OUTCOME_FIELDS, False)


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    iterator = iter(items)
    while chunk := list(islice(iterator, size)):
        yield chunk


def hint_for(query: Document) -> str | None:
    """Given a list of ids and an app, the server may choose to walk through the whole app."""
    return "_id_" if "$in" in query.get("_id", ()) else None


class ScheduleReader(Part):
    name = "schedules"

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

    def reread(self, names: Iterable[str]) -> list[Schedule | Damaged]:
        """Also those that have no queue yet."""
        query = {**self._with_unrouted(), **self._named(names)}
        return [from_document(each) for each in self._find(query, _WITHOUT_OUTCOMES)]

    def provisional(self) -> list[Schedule | Damaged]:
        query = {**self._with_unrouted(), "provisional": True}
        return [from_document(each) for each in self._find(query, _WITHOUT_OUTCOMES, CHUNK)]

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
        found = self.collection.find(
            query, projection, limit=limit, sort=order, hint=hint_for(query)
        )
        return found.batch_size(5 * CHUNK).to_list()
