"""`current_run()`: what a task can know about the run that it is."""

from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from functools import cached_property
from typing import Any

from celery_mongo_beat.errors import ValidationError, problems_of
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.envelope import Envelope
from celery_mongo_beat.model.stored import Outcomes

LARGEST_STATE = 64_000

running: ContextVar["CurrentRun | None"] = ContextVar("mongo_beat_run", default=None)


class CurrentRun:
    """`previous_slot` and `state` are read from MongoDB when first used."""

    def __init__(self, envelope: Envelope, recall: Callable[[Envelope], Outcomes]) -> None:
        self._envelope = envelope
        self._recall = recall
        self._state: dict[str, Any] | None = None
        self.id: str = envelope.id
        self.name: str = envelope.name
        self.slot: datetime = envelope.slot
        self.trigger: str = envelope.trigger
        self.cause: str = envelope.cause  # trigger, manual, chain, backfill or recovery

    def __repr__(self) -> str:
        return f"<CurrentRun {self.name!r} {self.slot.isoformat()}>"

    @property
    def is_recovery(self) -> bool:
        return self.cause == "recovery"

    @property
    def previous_slot(self) -> datetime | None:
        """The latest slot whose run succeeded."""
        return self._memory.last_success_slot

    @property
    def state(self) -> dict[str, Any]:
        """Kept for the next run, if this one succeeds."""
        if self._state is None:
            self._state = codec.decode(self._memory.saved_state or "{}")
        return self._state

    @state.setter
    def state(self, value: dict[str, Any]) -> None:
        self._state = value

    def state_to_save(self) -> str | None:
        if self._state is None:
            return None
        try:
            text = codec.encode(codec.read_kwargs(self._state))
            if len(text) > LARGEST_STATE:
                raise ValueError(
                    f"is {len(text):,} characters long; the limit is {LARGEST_STATE:,}"
                )
        except ValueError as error:
            raise ValidationError(problems_of(error, "current_run().state")) from None
        return text

    @cached_property
    def _memory(self) -> Outcomes:
        return self._recall(self._envelope)


def current_run() -> CurrentRun | None:
    """None in a task that no schedule sent."""
    return running.get()
