"""What health checks and the dashboard read. It needs no index of its own, and never writes."""

from collections.abc import Sequence
from datetime import datetime

from celery_mongo_beat.model.schedule import STATES
from celery_mongo_beat.store.connection import FORMAT, Document, Part, retried


class Overview(Part):
    name = "schedules"

    @retried
    def apps(self) -> list[str]:
        """Every app on the database, not only ours."""
        places = (("schedules", "app"), ("beats", "app"), ("calendars", "app"), ("apps", "_id"))
        found = (self.connection.collection(name).distinct(field) for name, field in places)
        return sorted({app for apps in found for app in apps if isinstance(app, str) and app})

    @retried
    def states(self) -> dict[str, int]:
        return {s: self.collection.count_documents({**self.scope, "state": s}) for s in STATES}

    @retried
    def queues(self) -> list[str]:
        found = self.collection.distinct("queue", self.scope)
        return sorted(queue for queue in found if isinstance(queue, str))

    @retried
    def count_due(self, before: datetime, queues: Sequence[str] = ()) -> int:
        return self.collection.count_documents(self._due(before, queues))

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
