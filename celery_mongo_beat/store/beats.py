"""Beats' check-ins, and the sets of declarations that they have brought."""

from dataclasses import asdict, fields
from datetime import datetime, timedelta
from typing import NamedTuple

from pymongo import ReturnDocument

from celery_mongo_beat.model.stored import BeatInfo
from celery_mongo_beat.store.connection import FORMAT, Document, Part, retried

_KEEP_BEATS = timedelta(minutes=10)
_KEEP_DEPLOYMENTS = timedelta(days=400)


class Project(NamedTuple):
    """Enough about a beat's code to tell a new version of it from another project."""

    home: str
    destination: str
    tasks: tuple[str, ...]
    queues: tuple[str, ...]


def beat_of(document: Document) -> BeatInfo:
    known = {f.name: document[f.name] for f in fields(BeatInfo) if f.name in document}
    known |= {"id": document["_id"], "ttl": timedelta(seconds=document["ttl"])}
    known["queues"] = tuple(document["queues"])
    return BeatInfo(**known)


class Beats(Part):
    name = "beats"

    @retried
    def check_in(self, beat: BeatInfo) -> None:
        document = asdict(beat) | {"v": FORMAT, "ttl": beat.ttl.total_seconds()}
        document["expire_at"] = beat.seen_at + beat.ttl + _KEEP_BEATS
        self.collection.replace_one({"_id": document.pop("id")}, document, upsert=True)

    @retried
    def read(self) -> list[BeatInfo]:
        return [beat_of(each) for each in self.collection.find({"app": self.settings.app})]


class Deployments(Part):
    name = "deployments"

    @retried
    def first_seen(self, digest: str, now: datetime) -> datetime:
        document = self.collection.find_one_and_update(
            {"_id": self.id_prefix + digest},
            {
                "$setOnInsert": {"v": FORMAT, "app": self.settings.app, "first_seen": now},
                "$set": {"expire_at": now + _KEEP_DEPLOYMENTS},
            },
            upsert=True,
            return_document=ReturnDocument.AFTER,
        )
        first_seen: datetime = document["first_seen"] if document else now
        return first_seen

    @retried
    def mark_applied(self, digest: str, project: Project, now: datetime) -> None:
        applied = {"applied_at": now, "project": project._asdict()}
        self.collection.update_one({"_id": self.id_prefix + digest}, {"$set": applied})

    @retried
    def latest_applied(self) -> tuple[datetime, Project] | None:
        """The last to be applied to any of our queues: when it was first seen, and its project."""
        query: Document = {"app": self.settings.app, "v": FORMAT, "applied_at": {"$exists": True}}
        if self.settings.queues:
            query["project.queues"] = {"$in": [[], *self.settings.queues]}
        found = self.collection.find_one(query, sort=[("applied_at", -1)])
        return (found["first_seen"], _project(**found["project"])) if found else None


def _project(home: str, destination: str, tasks: list[str], queues: list[str]) -> Project:
    return Project(home, destination, tuple(tasks), tuple(queues))
