"""What is stored for each app: its defaults, paused groups and calendars."""

from collections.abc import Iterable, Mapping

from pymongo import ReplaceOne

from celery_mongo_beat.model import codec
from celery_mongo_beat.model.stored import AppRecord, Pause, StoredCalendar
from celery_mongo_beat.store.connection import FORMAT, Document, Part, duplicates_in, retried
from celery_mongo_beat.store.schedules import NOT_NEWER


class Apps(Part):
    name = "apps"

    @retried
    def read(self) -> AppRecord:
        document = self.collection.find_one({"_id": self.settings.app}) or {}
        pauses = [
            Pause(each.get("group"), tuple(each.get("queues", ())), each.get("reason"))
            for each in document.get("pauses", ())
        ]
        return AppRecord(document.get("timezone"), document.get("default_queue"), tuple(pauses))

    def set_defaults(self, timezone: str | None, default_queue: str | None) -> None:
        self._update({"$set": {"timezone": timezone, "default_queue": default_queue}})

    def add_pause(self, pause: Pause) -> None:
        self._update({"$addToSet": {"pauses": pause._asdict()}})

    def remove_pause(self, group: str | None) -> None:
        """An app with a queue filter lifts only its own pause."""
        queues = self.settings.queues
        which = {"group": {"$eq": group}} | ({"queues": {"$eq": queues}} if queues else {})
        self._update({"$pull": {"pauses": which}})

    @retried
    def _update(self, update: Document) -> None:
        update = update | {"$setOnInsert": {"v": FORMAT}}
        self.collection.update_one({"_id": self.settings.app}, update, upsert=True)


class Calendars(Part):
    """Shared by the whole app, whatever its queue filters."""

    name = "calendars"

    @retried
    def read(self) -> dict[str, StoredCalendar]:
        found = self.collection.find({"app": self.settings.app, "v": FORMAT}, sort=[("_id", 1)])
        return {
            each["name"]: StoredCalendar(
                codec.decode(each["keys"]), each["source"], each.get("managed", False)
            )
            for each in found
        }

    @retried
    def save(self, calendars: Mapping[str, StoredCalendar]) -> None:
        writes = [
            ReplaceOne(
                {"_id": self.id_prefix + name, **NOT_NEWER},
                {"v": FORMAT, "app": self.settings.app, "name": name, **calendar._asdict()}
                | {"keys": codec.encode(calendar.keys)},
                upsert=True,
            )
            for name, calendar in calendars.items()
        ]
        if writes:
            duplicates_in(lambda: self.collection.bulk_write(writes, ordered=False))

    @retried
    def used_by(self, name: str) -> str | None:
        """A schedule that names this calendar, in any of the app's queues."""
        query = {"app": self.settings.app, "calendar_names": {"$eq": name}}
        found = self.connection.collection("schedules").find_one(query, {"name": True})
        return str(found.get("name")) if found else None

    @retried
    def delete(self, names: Iterable[str]) -> None:
        ids = [self.id_prefix + name for name in names]
        self.collection.delete_many({"_id": {"$in": ids}, **NOT_NEWER})
