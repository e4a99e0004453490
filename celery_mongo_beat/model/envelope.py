"""The headers that tie a Celery message to its run."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

SCHEDULE = "mongo_beat_schedule"
SLOT = "mongo_beat_slot"
TOKEN = "mongo_beat_token"
RUN = "mongo_beat_run"


class Envelope(NamedTuple):
    name: str
    slot: datetime
    token: str  # differs between two sends of one run; a retry or a redelivery keeps it
    id: str
    app: str
    uid: str
    task: str
    queue: str | None
    trigger: str
    cause: str
    resent: bool  # an earlier send may have reached the broker
    exclusive: bool  # the schedule does not allow overlap

    def headers(self) -> dict[str, Any]:
        return {
            SCHEDULE: self.name,
            SLOT: self.slot.isoformat(),
            TOKEN: self.token,
            RUN: dict(zip(self._fields[3:], self[3:], strict=True)),
        }

    @classmethod
    def of(cls, headers: Mapping[str, Any]) -> "Envelope | None":
        """None for a message that no schedule sent."""
        if RUN not in headers:
            return None
        try:
            slot = datetime.fromisoformat(headers[SLOT])
            run = (headers[RUN][field] for field in cls._fields[3:])
            return cls(headers[SCHEDULE], slot, headers[TOKEN], *run)
        except (KeyError, TypeError, ValueError):
            return None
