"""One schedule on its way through a beat."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.plan import Plan
from celery_mongo_beat.model.schedule import Schedule

_BYTES_PER_WEIGHT = 2000


class Message(NamedTuple):
    """The arguments of one `Producer.publish`, made ahead."""

    body: Any
    options: Keys
    declare: list[Any]
    # Set if a countdown or an expiry in its headers counts from then, and must be moved on.
    built_at: float | None


@dataclass(slots=True, eq=False)
class Firing:
    schedule: Schedule
    plan: Plan
    at: datetime
    priority: int
    weight: int  # about how many small messages it costs, in time and memory
    queue: str | None
    messages: list[Message] | None = None  # None until built, and for the plain path
    plain: bool = False  # its messages are made by `apply_async` at the moment of sending
    timing: Keys | None = None  # its countdown, eta and expires, if it has any
    sent_at: datetime | None = None

    @classmethod
    def of(cls, schedule: Schedule, plan: Plan, priority: int) -> "Firing":
        size = 1 + len(schedule.definition.payload) // _BYTES_PER_WEIGHT
        return cls(schedule, plan, plan.at, priority, size * (len(plan.runs) or 1), schedule.queue)

    @property
    def name(self) -> str:
        return self.schedule.name

    @property
    def revision(self) -> int:
        return self.schedule.revision
