"""A stored schedule: its definition, and how far it has come."""

from datetime import datetime, timedelta
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from celery_mongo_beat.model.definition import Definition
from celery_mongo_beat.model.rules import Rules, Trigger, read_rules
from celery_mongo_beat.model.run import Run
from celery_mongo_beat.model.values import MILLISECOND

STATES = ("active", "paused", "blocked", "finished", "error")

API = "api"
IMPORT = "import"  # edited like one from the API, until a declaration takes the name over
BEAT_SCHEDULE = "beat_schedule"
FILE = "file:"  # followed by the path
UNDECLARED = (API, IMPORT)


class Cursor(NamedTuple):
    """How far one trigger has come."""

    trigger: str
    slot: datetime | None  # the first that is neither sent nor recorded as skipped
    anchor: datetime | None = None  # where an interval's grid starts
    runs: int = 0  # counted only against max_runs
    last: datetime | None = None  # the latest slot dealt with; no edit goes back behind it


class Fault(NamedTuple):
    """Why a schedule is in state `error`."""

    message: str
    since: datetime
    retry_at: datetime


class Schedule(NamedTuple):
    app: str
    name: str
    uid: str  # new each time the name is created, and part of every task id
    definition: Definition
    source: str
    queue: str | None
    created_at: datetime
    revision: int = 0
    managed: bool = False  # declared in the beats' settings, so they may prune it
    provisional: bool = False  # written before the app's default queue and zone were known
    calendars: str | None = None  # JSON copies of the named ones: firing reads one document
    cursors: tuple[Cursor, ...] = ()
    pending: tuple[Run, ...] = ()
    holder: str | None = None  # the run that others wait for, or are skipped for
    paused_by: tuple[str, ...] = ()  # user, definition, group, app
    paused_at: datetime | None = None
    pause_reason: str | None = None
    fault: Fault | None = None
    lease: str = ""
    claimed_for: datetime | None = None  # set from a claim until its advance
    last_run_at: datetime | None = None
    run_count: int = 0
    imported_disabled: bool = False  # as the last import found it, whatever happened since

    @property
    def rules(self) -> Rules:
        return read_rules(self.definition.rules, self.calendars)


class Standing(NamedTuple):
    """What follows from the rest of a schedule, and is stored for the indexes."""

    state: str
    due_at: datetime | None  # when a beat must next look at it
    priority: int


def standing(schedule: Schedule) -> Standing:
    rules = schedule.rules
    upcoming = [(run.due_at, -run.priority) for run in schedule.pending]
    if not schedule.paused_by:
        for cursor in schedule.cursors:
            if cursor.slot:
                trigger = rules.triggers.get(cursor.trigger)
                if trigger is None:  # a custom Celery schedule, which is asked at this time
                    upcoming.append((cursor.slot, -rules.priority))
                else:
                    due_at = due_time(schedule.uid, trigger, cursor.anchor, cursor.slot)
                    upcoming.append((due_at, -trigger.priority))
    due, rank = min(upcoming) if upcoming else (None, -rules.priority)
    if schedule.paused_by:
        state = "paused"
    elif schedule.fault:
        state = "error"
    elif schedule.holder:
        state = "blocked"
    else:
        state = "active" if upcoming or not schedule.cursors else "finished"
    if schedule.fault and due:
        due = max(due, schedule.fault.retry_at)
    return Standing(state, due, -rank)


@lru_cache(maxsize=4096)
def slot_after(trigger: Trigger, anchor: datetime | None, moment: datetime) -> datetime | None:
    return trigger.timeline(anchor).next_after(moment)


def due_time(uid: str, trigger: Trigger, anchor: datetime | None, slot: datetime) -> datetime:
    """When a slot's run is sent: the slot, plus this schedule's own share of the jitter."""
    if not trigger.jitter:
        return slot
    following = slot_after(trigger, anchor, slot)
    room = min(trigger.jitter, following - slot) if following else trigger.jitter
    share = int.from_bytes(blake2b(uid.encode(), digest_size=4).digest())
    return slot + timedelta(milliseconds=(room // MILLISECOND * share) >> 32)
