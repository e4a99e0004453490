"""One schedule on its way through a beat."""

import marshal
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple, Self

from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.plan import Plan
from celery_mongo_beat.model.schedule import Schedule

_BYTES_PER_WEIGHT = 2000


class Message(NamedTuple):
    """The arguments of one `Producer.publish`, made ahead."""

    body: Any
    packed: bytes | Keys  # its options; as bytes they take a third of the memory
    declare: Sequence[Any]
    # Set if a countdown or an expiry in its headers counts from then, and must be moved on.
    built_at: float | None

    @classmethod
    def of(cls, body: Any, options: Keys, declare: Sequence[Any], built_at: float | None) -> Self:
        try:
            return cls(body, marshal.dumps(options), declare, built_at)
        except ValueError:  # It holds an object, such as an Exchange.
            return cls(body, options, declare, built_at)

    def options(self) -> Keys:
        """With any ETA and expiry counted from now."""
        packed = self.packed
        options: Keys = marshal.loads(packed) if isinstance(packed, bytes) else dict(packed)
        if self.built_at is not None:
            waited = timedelta(seconds=time.monotonic() - self.built_at)
            headers = options["headers"] = dict(options["headers"])
            for name in filter(headers.get, ("eta", "expires")):
                headers[name] = (datetime.fromisoformat(headers[name]) + waited).isoformat()
        return options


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
