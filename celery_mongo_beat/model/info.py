"""A schedule as users see it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from celery_mongo_beat.model.definition import read_payload
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.lookahead import next_run_at
from celery_mongo_beat.model.schedule import UNDECLARED, Schedule, standing
from celery_mongo_beat.model.stored import Damaged, Outcomes


@dataclass(frozen=True)
class ScheduleInfo:
    """A snapshot. Times are in UTC."""

    app: str
    name: str
    state: str
    source: str  # "api", "import", "beat_schedule", or "file:" and a path
    queue: str | None
    error: str | None = None
    task: str = ""
    args: list[Any] = field(default_factory=list)
    kwargs: Keys = field(default_factory=dict)
    options: Keys = field(default_factory=dict)
    group: str | None = None
    description: str | None = None
    timezone: str = "UTC"
    next_run_at: datetime | None = None
    last_run_at: datetime | None = None
    run_count: int = 0
    created_at: datetime | None = None
    paused_by: tuple[str, ...] = ()
    pause_reason: str | None = None
    pending: int = 0  # runs that wait: asked for, chained, backfilled or held
    failures: int = 0  # in a row
    recent: tuple[str, ...] = ()  # the states of its latest ended runs, oldest first
    _schedule: Schedule | None = field(default=None, repr=False, compare=False)

    @property
    def editable(self) -> bool:
        """False if it is declared in a file or in `beat_schedule`, and must be changed there."""
        return self.source in UNDECLARED

    @property
    def definition(self) -> Keys:
        """Its keys, as `add` takes them. Empty for a damaged document."""
        return self._schedule.definition.keys() if self._schedule else {}

    @property
    def children(self) -> list[str]:
        return self._schedule.rules.children if self._schedule else []

    @property
    def when(self) -> str:
        """Its triggers in plain words."""
        if self._schedule is None:
            return "Unknown"
        if "when" in self._schedule.definition.local:
            return "As its Celery schedule object decides"
        described = [
            f"{name}: {trigger.when.describe()}" if name else trigger.when.describe()
            for name, trigger in self._schedule.rules.triggers.items()
        ]
        return "; ".join(described) or "Only on request, or after another schedule"


def info_of(stored: Schedule | Damaged, outcomes: Outcomes) -> ScheduleInfo:
    if isinstance(stored, Damaged):
        return _unusable(stored, stored.cause)
    definition = stored.definition
    try:
        payload = read_payload(definition.payload, keep_unknown=True)
    except ValueError as error:
        return _unusable(stored, str(error))
    return ScheduleInfo(
        app=stored.app,
        name=stored.name,
        state=standing(stored).state,
        source=stored.source,
        queue=stored.queue,
        error=stored.fault.message if stored.fault else None,
        task=definition.task,
        args=payload.get("args", []),
        kwargs=payload.get("kwargs", {}),
        options=payload.get("options", {}),
        group=definition.group,
        description=definition.description,
        timezone=stored.rules.timezone,
        next_run_at=next_run_at(stored),
        last_run_at=stored.last_run_at,
        run_count=stored.run_count,
        created_at=stored.created_at,
        paused_by=stored.paused_by,
        pause_reason=stored.pause_reason,
        pending=len(stored.pending),
        failures=outcomes.failures,
        recent=outcomes.recent,
        _schedule=stored,
    )


def _unusable(stored: Schedule | Damaged, cause: str) -> ScheduleInfo:
    return ScheduleInfo(stored.app, stored.name, "error", stored.source, stored.queue, cause)
