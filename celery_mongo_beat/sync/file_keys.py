"""The keys that only a file has, and how its `defaults` meet a schedule's own keys."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.calendars import CALENDAR_KEYS
from celery_mongo_beat.model.keys import NAME, Key, Keys, Kind, Table, one_or_more
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS
from celery_mongo_beat.model.values import ZONE

EXTENSION = "x-"  # Top-level keys that start so are the user's own, to hold anchors.

RENAMED_FROM = Key(one_or_more(NAME, 100), "Earlier names, whose state and history it keeps.")
DEFAULT_KEYS = Table({name: replace(key, required=False) for name, key in SCHEDULE_KEYS.items()})
# `task` is not required here, as `defaults` may give it.
FILE_SCHEDULE_KEYS = Table({**DEFAULT_KEYS, "renamed_from": RENAMED_FROM})

TRIGGER_KINDS = frozenset(("every", "cron", "at", "rrule", "solar", "triggers"))
_GOES_WITH = {"between": "every", "weekdays": "every", "relative": "every", "dialect": "cron"}


def _by_name(what: str, table: Table) -> Kind:
    """Checks the shape only. Each entry is read by itself, so that one fault hides no other."""

    def read(value: object) -> Any:
        if not isinstance(value, Mapping):
            raise ValueError(f"expected the name of each {what} above its keys, got {show(value)}")
        return value

    return Kind(read, {"type": "object", "additionalProperties": table.kind.schema})


FILE_KEYS = Table(
    {
        "timezone": Key(ZONE, "The zone of schedules that name none. Default: the app's."),
        "defaults": Key(DEFAULT_KEYS.kind, "Keys for every schedule that does not state them."),
        "calendars": Key(_by_name("calendar", CALENDAR_KEYS), "Times not to run, by name."),
        "schedules": Key(_by_name("schedule", FILE_SCHEDULE_KEYS), "The schedules, by name."),
    }
)


def with_defaults(own: Keys, defaults: Keys) -> Keys:
    keys = defaults | own
    if own_kinds := {kind for kind in TRIGGER_KINDS.intersection(own) if own[kind] is not None}:
        for kind in TRIGGER_KINDS - own_kinds:
            keys.pop(kind, None)
    for key, kind in _GOES_WITH.items():
        if key in defaults and key not in own and keys.get(kind) is None:
            del keys[key]
    for key in ("kwargs", "options"):
        if key in defaults and isinstance(own.get(key), dict):
            keys[key] = defaults[key] | own[key]
    return keys
