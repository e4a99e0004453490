"""Settling: finding runs that have ended, and telling their schedules.

A record has `check_at` until it is settled. A worker pushes that time on while the run lives and
sets it to the present when it ends, so one query finds ended and abandoned runs alike.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pymongo import UpdateMany, UpdateOne

from celery_mongo_beat.model.run import OPEN_STATES, Ending
from celery_mongo_beat.store.connection import FORMAT, Document, Part, retried
from celery_mongo_beat.store.runs import record_of

RECENT_OUTCOMES = 20

_ABANDONED = {
    "sent": "no worker started it in time",
    "running": "its worker stopped answering",
    "retrying": "no worker started its retry in time",
}


class Endings(Part):
    name = "runs"

    def unsettled_query(self, now: datetime, limit: int) -> Document:
        return {
            "find": self.collection.name,
            "filter": {**self.scope, "check_at": {"$lte": now}, "v": FORMAT},
            "sort": {"check_at": 1},
            "hint": "unsettled",
            "limit": limit,
            "batchSize": limit,
            "singleBatch": True,
        }

    @retried
    def unsettled(self, now: datetime, limit: int, *, give_up: bool) -> list[Ending]:
        """Ended runs, oldest first. With `give_up`, overdue open ones are ended for next time."""
        found = self.connection.command(self.unsettled_query(now, limit))["cursor"]
        endings: list[Ending] = []
        writes: list[UpdateOne] = []
        for each in found["firstBatch"]:
            try:
                ending = _ending(each)
            except (KeyError, TypeError):  # damaged by hand: it must not block those behind it
                writes.append(UpdateOne({"_id": each["_id"]}, self._settled(now)))
                continue
            if ending.record.state not in OPEN_STATES:
                endings.append(ending)
            elif give_up:
                fence = {"_id": each["_id"], "check_at": each["check_at"], "state": each["state"]}
                writes.append(UpdateOne(fence, {"$set": _abandoned(each, now)}))
        if writes:
            self.collection.bulk_write(writes, ordered=False)
        return endings

    @retried
    def end(self, run_id: str, state: str, now: datetime) -> bool:
        """What a worker would write, for tests that have none."""
        fields = {"state": state, "ended_at": now, "check_at": now, "worker_died": state == "lost"}
        query = {**self.scope, "_id": run_id}
        return bool(self.collection.update_one(query, {"$set": fields}).matched_count)

    @retried
    def close_for_recovery(self, ending: Ending) -> bool:
        """Shut out a redelivery of the lost message. False if one has already begun."""
        query = {"_id": ending.record.id, "state": "lost"}
        return bool(
            self.collection.update_one(query, {"$set": {"token": "recovered"}}).matched_count
        )

    @retried
    def tally(self, endings: Sequence[tuple[str, Ending]]) -> None:
        """Note each ending on the schedule of that name. One noted before is not counted again."""
        writes = []
        for name, ending in endings:
            mark = f"{ending.record.state}:{ending.record.id[:8]}"
            update: Document = {"$push": {"recent": {"$each": [mark], "$slice": -RECENT_OUTCOMES}}}
            if ending.succeeded:
                update["$unset"] = {"failures": ""}
                update["$max"] = {"last_success_slot": ending.record.slot}
                if ending.saved_state is not None:
                    update["$set"] = {"saved_state": ending.saved_state}
            elif ending.failed:
                update["$inc"] = {"failures": 1}
            query = {
                "_id": self.id_prefix + name,
                "uid": ending.uid,
                "recent": {"$ne": mark},
                "$expr": _TALLY_IS_SOUND,
            }
            writes.append(UpdateOne(query, update))
        if writes:
            self.connection.collection("schedules").bulk_write(writes)

    @retried
    def reset_failures(self, name: str) -> None:
        query = {**self.scope, "_id": self.id_prefix + name, "v": FORMAT}
        self.connection.collection("schedules").update_one(query, {"$unset": {"failures": ""}})

    @retried
    def mark_settled(self, endings: Sequence[Ending], now: datetime) -> None:
        by_state: dict[str, list[Ending]] = defaultdict(list)
        for ending in endings:
            by_state[ending.record.state].append(ending)
        writes = [
            UpdateMany(
                {
                    "_id": {"$in": [each.record.id for each in group]},
                    "check_at": {"$in": [each.check_at for each in group]},
                    "state": state,
                },
                self._settled(now),
            )
            for state, group in by_state.items()
        ]
        if writes:
            self.collection.bulk_write(writes, ordered=False)

    def _settled(self, now: datetime) -> Document:
        return {
            "$unset": {"check_at": "", "saved_state": ""},
            "$set": {"expire_at": now + self.settings.history_ttl},
        }


# An update that met a hand-damaged field would fail, and stop the tally of every later run.
_TALLY_IS_SOUND = {
    "$and": [
        {"$isArray": {"$ifNull": ["$recent", []]}},
        {"$isNumber": {"$ifNull": ["$failures", 0]}},
    ]
}


def _ending(document: Document) -> Ending:
    get = document.get
    if not isinstance(document["slot"], datetime) or not isinstance(document["name"], str):
        raise TypeError
    return Ending(
        record_of(document),
        document["uid"],
        get("kwargs"),
        get("priority"),
        get("saved_state"),
        document["check_at"],
        worker_died=bool(get("worker_died")),
    )


def _abandoned(document: Document, now: datetime) -> dict[str, Any]:
    state, expires_at = document["state"], document.get("message_expires_at")
    if state == "sent" and isinstance(expires_at, datetime) and expires_at <= now:
        return {"state": "expired", "error": "it expired before a worker started it"}
    return {"state": "lost", "error": _ABANDONED[state], "worker_died": state == "running"}
