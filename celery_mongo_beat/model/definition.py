"""What a user says about one schedule, checked and in its stored spelling."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from celery_mongo_beat.errors import ValidationError, problems_of, show
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.keys import NAME, Keys
from celery_mongo_beat.model.rules import read_rules
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS

PAYLOAD_KEYS: dict[str, type] = {"args": list, "kwargs": dict, "queue": str, "options": dict}

# Stating one of these is the same as leaving it out.
_DEFAULTS: Keys = {
    "args": [],
    "kwargs": {},
    "options": {},
    "description": "",
    "triggers": {},
    "calendar": [],
    "then": [],
    "overlap": "allow",
    "misfire": "once",
    "priority": 5,
    "recover": False,
    "paused": False,
}


class Definition(NamedTuple):
    task: str
    payload: str  # JSON: what is sent
    rules: str  # JSON: when and how. Many schedules share one text, and so one parse.
    group: str | None = None
    description: str | None = None
    # "payload" or "when": that part cannot be stored, and lives in the beats' own processes.
    local: tuple[str, ...] = ()

    def keys(self) -> Keys:
        """The canonical keys, in the order that reads best. `define` takes them back."""
        keys = {"task": self.task, "group": self.group, "description": self.description}
        for text in (self.payload, self.rules):
            keys |= codec.decode(text, keep_unknown=True)
        return {name: keys[name] for name in SCHEDULE_KEYS if keys.get(name) is not None}

    def same_as(self, other: "Definition") -> bool:
        return self == other or (
            self == other._replace(payload=self.payload, rules=self.rules)
            and codec.same(self.payload, other.payload)
            and codec.same(self.rules, other.rules)
        )


def read_payload(text: str, *, keep_unknown: bool = False) -> Keys:
    try:
        payload: Keys = codec.decode(text, keep_unknown=keep_unknown)
        for key, value in payload.items():
            if not isinstance(value, PAYLOAD_KEYS.get(key, ())):
                raise ValueError(f"{show(key)} cannot be {show(value)}")
    except (ValueError, TypeError, AttributeError, RecursionError) as error:
        raise ValidationError(f"its payload cannot be read: {error}") from None
    return payload


def define(name: Any, raw: Mapping[str, Any], timezone: str | None = None) -> Definition:
    """Check one schedule's keys. `timezone` is the default. Problems are filed under `name`."""
    try:
        NAME.read(name)
        keys = SCHEDULE_KEYS.read(raw)
        for key in keys.keys() & _DEFAULTS.keys():
            if keys[key] == _DEFAULTS[key]:
                del keys[key]
        if timezone:
            keys.setdefault("timezone", timezone)
        task, group = keys.pop("task"), keys.pop("group", None)
        description = keys.pop("description", None)
        payload = codec.encode({key: keys.pop(key) for key in PAYLOAD_KEYS if key in keys})
        rules = codec.encode(dict(sorted(keys.items())))
        read_rules(rules)
    except ValueError as error:
        raise ValidationError(problems_of(error, str(name)[:200])) from None
    return Definition(task, payload, rules, group, description)
