"""Schedules to documents and back. docs/storage.md describes the format."""

from collections.abc import Sequence
from datetime import datetime
from sys import intern
from typing import Any, TypeVar

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.definition import Definition
from celery_mongo_beat.model.run import Run
from celery_mongo_beat.model.schedule import API, Cursor, Fault, Schedule, Standing, standing
from celery_mongo_beat.model.stored import Damaged, Outcomes
from celery_mongo_beat.store.connection import FORMAT, Document

Nested = TypeVar("Nested", Cursor, Run, Fault)

_TEXT, _TIME, _NONE = str, datetime, type(None)
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("app", "name", "uid", "task", "payload", "rules", "source", "lease"), _TEXT),
    **dict.fromkeys(("queue", "group", "description", "calendars", "holder"), (_TEXT, _NONE)),
    **dict.fromkeys(("due_at", "claimed_for", "last_run_at", "paused_at"), (_TIME, _NONE)),
    **dict.fromkeys(("revision", "priority", "run_count"), int),
    **dict.fromkeys(("pending", "paused_by", "local"), (list, _NONE)),
    "created_at": _TIME,
    "cursors": list,
}
_NESTED_TYPES: dict[type, tuple[Any, ...]] = {
    Cursor: (_TEXT, (_TIME, _NONE), (_TIME, _NONE), int, (_TIME, _NONE)),
    Run: (_TEXT, _TIME, _TIME, int, _TEXT, _TEXT, (_TEXT, _NONE), int, bool),
    Fault: (_TEXT, _TIME, _TIME),
}

# Written by the beat that settles runs, without a new revision: nothing else may overwrite them.
OUTCOME_FIELDS = ("recent", "failures", "last_success_slot", "saved_state")


def _plain_fields(schedule: Schedule) -> Document:
    definition, rules = schedule.definition, schedule.rules
    return {
        "task": definition.task,
        "payload": definition.payload,
        "rules": definition.rules,
        "group": definition.group,
        "description": definition.description,
        "local": definition.local or None,
        "source": schedule.source,
        "managed": schedule.managed or None,
        "provisional": schedule.provisional or None,
        "queue": schedule.queue,
        "calendars": schedule.calendars,
        "calendar_names": rules.calendar_names or None,
        "children": rules.children or None,
        "paused_by": schedule.paused_by or None,
        "paused_at": schedule.paused_at,
        "pause_reason": schedule.pause_reason,
        "last_run_at": schedule.last_run_at,
        "run_count": schedule.run_count,
        "imported_disabled": schedule.imported_disabled or None,
    }


def progress_fields(schedule: Schedule, stands: Standing, tidy_at: datetime) -> Document:
    """`tidy_at` is when it is deleted, should it be a finished one-off that no file declares."""
    tidy = (
        stands.state == "finished"
        and schedule.source == API
        and all(trigger.when.one_off for trigger in schedule.rules.triggers.values())
    )
    return {
        "cursors": [_nested(cursor) for cursor in schedule.cursors],
        "pending": [_nested(run) for run in schedule.pending] or None,
        "holder": schedule.holder,
        "fault": _nested(schedule.fault) if schedule.fault else None,
        "state": stands.state,
        "due_at": stands.due_at,
        "priority": stands.priority,
        "expire_at": tidy_at if tidy else None,
    }


def changed_fields(old: Schedule, new: Schedule, tidy_at: datetime) -> Document:
    before = _plain_fields(old)
    fields = {field: value for field, value in _plain_fields(new).items() if value != before[field]}
    # A claim makes no new revision, so its fields are written only on purpose.
    if (new.lease, new.claimed_for) != (old.lease, old.claimed_for):
        fields |= {"lease": new.lease, "claimed_for": new.claimed_for}
    return fields | progress_fields(new, standing(new), tidy_at)


def fence(id_prefix: str, schedules: Sequence[Schedule]) -> Document:
    """Matches these schedules, each only at the revision that was read."""
    return {
        "_id": {"$in": [id_prefix + schedule.name for schedule in schedules]},
        "revision": {"$in": [schedule.revision for schedule in schedules]},
    }


def to_document(key: str, schedule: Schedule, tidy_at: datetime) -> Document:
    document = {
        "_id": key,
        "v": FORMAT,
        "app": schedule.app,
        "name": schedule.name,
        "uid": schedule.uid,
        "revision": schedule.revision,
        "created_at": schedule.created_at,
        "lease": "",
        "claimed_for": schedule.claimed_for,
        **_plain_fields(schedule),
        **progress_fields(schedule, standing(schedule), tidy_at),
    }
    return {field: value for field, value in document.items() if value is not None}


def as_update(fields: Document, **increments: int) -> Document:
    """An update that sets `fields`, removes those that are None, and makes a new revision."""
    update = {
        "$set": {field: value for field, value in fields.items() if value is not None},
        "$unset": {field: "" for field, value in fields.items() if value is None},
        "$inc": {"revision": 1, **increments},
    }
    return {operator: changes for operator, changes in update.items() if changes}


def from_document(document: Document) -> Schedule | Damaged:
    get = document.get
    try:
        if get("v") != FORMAT:
            raise ValueError(f"its format is {show(get('v'))}, and this version reads {FORMAT}")
        for field, expected in _TYPES.items():
            if not isinstance(get(field), expected):
                raise ValueError(f"its field {field!r} is damaged: {show(get(field))}")
        if any(part not in ("payload", "when") for part in get("local") or ()):
            raise ValueError(f"its field 'local' is damaged: {show(get('local'))}")
        if document["_id"].partition("/")[2] != document["name"]:
            raise ValueError("its name differs from its _id")
        schedule = Schedule(
            intern(document["app"]),  # A burst holds many schedules that have these in common.
            document["name"],
            document["uid"],
            Definition(
                intern(document["task"]),
                document["payload"],
                intern(document["rules"]),
                get("group"),
                get("description"),
                tuple(get("local") or ()),
            ),
            intern(document["source"]),
            get("queue"),
            document["created_at"],
            document["revision"],
            bool(get("managed")),
            bool(get("provisional")),
            get("calendars"),
            tuple([_read_nested(Cursor, each) for each in document["cursors"]]),
            tuple([_read_nested(Run, each) for each in get("pending") or ()]),
            get("holder"),
            tuple(get("paused_by") or ()),
            get("paused_at"),
            get("pause_reason"),
            _read_nested(Fault, document["fault"]) if get("fault") else None,
            document["lease"],
            get("claimed_for"),
            get("last_run_at"),
            document["run_count"],
            bool(get("imported_disabled")),
        )
        try:
            schedule.rules  # noqa: B018
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"its rules cannot be read: {error}") from None
    except (ValueError, AttributeError) as error:
        return _damaged(document, str(error))
    return schedule


def outcomes_of(document: Document) -> Outcomes:
    recent, failures, slot, state = map(document.get, OUTCOME_FIELDS)
    return Outcomes(
        tuple(str(each).partition(":")[0] for each in recent) if isinstance(recent, list) else (),
        failures if isinstance(failures, int) else 0,
        slot if isinstance(slot, datetime) else None,
        state if isinstance(state, str) else None,
    )


def _damaged(document: Document, cause: str) -> Damaged:
    version, queue = document.get("v"), document.get("queue")
    return Damaged(
        app=str(document.get("app")),
        name=str(document["_id"]).split("/", 1)[-1],
        cause=cause,
        newer=isinstance(version, int) and version > FORMAT,
        revision=document.get("revision"),
        source=str(document.get("source", API)),
        queue=queue if isinstance(queue, str) else None,
        managed=bool(document.get("managed")),
    )


def _nested(value: Cursor | Run | Fault) -> Document:
    defaults = value._field_defaults
    pairs = zip(value._fields, value, strict=True)
    return {
        field: each for field, each in pairs if field not in defaults or each != defaults[field]
    }


def _read_nested(kind: type[Nested], document: Any) -> Nested:
    try:
        value = kind(**document)
    except TypeError:
        value = None
    if value is None or not all(map(isinstance, value, _NESTED_TYPES[kind])):
        raise ValueError(f"its {kind.__name__.lower()} is damaged: {show(document)}")
    return value
