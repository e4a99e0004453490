"""What health checks and the dashboard read. It needs no index of its own, and never writes."""

import random
import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from celery_mongo_beat.model.schedule import STATES, Schedule
from celery_mongo_beat.model.stored import Damaged
from celery_mongo_beat.store.connection import FORMAT, Document, Part, retried
from celery_mongo_beat.store.documents import OUTCOME_FIELDS, from_document

_FEW_MATCHES = 1000
# Arguments can be large, and say nothing about when a schedule runs.
_TIMING_ONLY: list[Document] = [
    {"$set": {"payload": "{}"}},
    {"$unset": ["description", *OUTCOME_FIELDS]},
]


class Overview(Part):
    name = "schedules"

    @retried
    def apps(self) -> list[str]:
        """Every app on the database, not only ours."""
        places = (("schedules", "app"), ("beats", "app"), ("calendars", "app"), ("apps", "_id"))
        found = (self.connection.collection(name).distinct(field) for name, field in places)
        return sorted({app for apps in found for app in apps if isinstance(app, str) and app})

    @retried
    def sample(self, most: int, size: int) -> tuple[int, Iterator[Schedule | Damaged]]:
        """How many schedules all apps have, and those in random order: past `most`, only `size`."""
        total = self.collection.estimated_document_count()
        first: Document = {"$sample": {"size": size}} if total > most else {"$limit": most}
        documents = self.collection.aggregate([first, *_TIMING_ONLY], batchSize=most + 1).to_list()
        random.shuffle(documents)
        return total if total > most else len(documents), map(from_document, documents)

    @retried
    def states(self) -> dict[str, int]:
        return {s: self.collection.count_documents({**self.scope, "state": s}) for s in STATES}

    @retried
    def queues(self) -> list[str]:
        found = self.collection.distinct("queue", self.scope)
        return sorted(queue for queue in found if isinstance(queue, str))

    @retried
    def few_matches(self, text: str) -> tuple[str, ...] | None:
        """Names that include all whose name or task holds `text`. None if there are many.

        A search in order of name soon fills a page if matches are many, but if they are few it
        reads every document. This reads index keys only.
        """
        holds = {"$regex": re.escape(text), "$options": "i"}
        ids = {"$gt": self.id_prefix, "$lt": self.id_prefix[:-1] + "0"}
        scans = {"queue": {"app": self.settings.app, "task": holds}, "_id_": {"_id": ids | holds}}
        names: set[str] = set()
        for index, query in scans.items():
            found = self.collection.find(query, {"_id": True}, hint=index, limit=_FEW_MATCHES)
            names.update(each["_id"].removeprefix(self.id_prefix) for each in found)
            if len(names) >= _FEW_MATCHES:
                return None
        return tuple(names)

    @retried
    def count_due(self, before: datetime, queues: Sequence[str] = ()) -> int:
        return self.collection.count_documents(self._due(before, queues))

    @retried
    def some_due(self, before: datetime, most: int) -> list[str]:
        found = self.collection.find(self._due(before, ()), {"_id": True}, limit=most)
        return [each["_id"].removeprefix(self.id_prefix) for each in found]

    @retried
    def stalled(self, since: datetime, queues: Sequence[str] = ()) -> tuple[str, datetime] | None:
        """The name and due time of a schedule that has been due, and unsent, all the time since."""
        # An old due time alone proves nothing: one may be catching up, or just added for the past.
        query = self._due(since, queues) | {
            "created_at": {"$lt": since},
            "last_run_at": {"$not": {"$gte": since}},
            "fault": {"$exists": False},
        }
        found = self.collection.find_one(query, {"due_at": True})
        return (found["_id"].removeprefix(self.id_prefix), found["due_at"]) if found else None

    def _due(self, before: datetime, queues: Sequence[str]) -> Document:
        query = {**self.scope, "v": FORMAT, "lease": {"$gte": ""}, "due_at": {"$lt": before}}
        return query | ({"queue": {"$in": list(queues)}} if queues else {})
