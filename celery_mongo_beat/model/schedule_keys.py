"""The keys of a schedule. They are the same in Python, in files and on the command line."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, invalid, problems_of, show
from celery_mongo_beat.model.codec import read_args, read_kwargs
from celery_mongo_beat.model.keys import (
    FLAG,
    NAME,
    Key,
    Keys,
    Kind,
    Table,
    choice,
    one_or_more,
    text,
    whole_number,
)
from celery_mongo_beat.model.values import DURATION_OR_ZERO, MOMENT, TIME_OF_DAY, ZONE, duration
from celery_mongo_beat.model.when import WHEN_KEYS

MOST_TRIGGERS = 100

ARGS = Kind(read_args, {"type": "array"})
KWARGS = Kind(read_kwargs, {"type": "object"})
PRIORITY = whole_number(-1_000_000, 1_000_000)
COUNT = whole_number(1, 10**12)

_MISFIRE_WORD = choice("once", "skip", "all")
_OWN_OPTIONS = ("args", "kwargs", "producer", "publisher", "connection", "router", "result_cls")


def _read_misfire(value: object) -> str:
    try:
        return "once" if FLAG.read(value) else "skip"
    except ValueError:
        return str(_MISFIRE_WORD.read(value))


def _read_options(value: object) -> Keys:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected options of apply_async with their values, got {show(value)}")
    options = dict(value)
    for name in _OWN_OPTIONS:
        if name in options:
            raise invalid("cannot be an option of a schedule", name)
    for name in ("countdown", "expires", "time_limit", "soft_time_limit"):
        if name in options:
            try:
                options[name] = _read_seconds(options[name], or_moment=name == "expires")
            except ValueError as error:
                raise ValidationError(problems_of(error, name)) from None
    if not isinstance(options.get("headers") or {}, Mapping):
        raise invalid(f"expected names with values, got {show(options['headers'])}", "headers")
    return read_kwargs(options)


def _read_seconds(value: object, *, or_moment: bool) -> Any:
    if value is None or type(value) in (int, float) or (or_moment and isinstance(value, datetime)):
        return value
    try:
        return duration(value).total_seconds()
    except ValueError as error:
        if or_moment and isinstance(value, str) and value[:4].isdigit():
            return MOMENT.read(value)
        raise error from None


def _read_triggers(value: object) -> dict[str, Keys]:
    if isinstance(value, list | tuple) and all(isinstance(item, Mapping) for item in value):
        named = [
            (item.get("name"), {k: v for k, v in item.items() if k != "name"}) for item in value
        ]
    elif isinstance(value, Mapping):
        named = list(value.items())
    else:
        raise ValueError(f"expected trigger names with their keys, got {show(value)}")
    if len(named) > MOST_TRIGGERS:
        raise ValueError(f"has {len(named):,} triggers; the limit is {MOST_TRIGGERS}")
    triggers: dict[str, Keys] = {}
    problems: list[Problem] = []
    for name, raw in named:
        try:
            if name is None:
                raise ValueError("each trigger needs a name")
            if NAME.read(name) in triggers:
                raise ValueError("two triggers have this name")
            triggers[name] = TRIGGER_KEYS.read(raw)
        except ValueError as error:
            problems += problems_of(error, *([] if name is None else [str(name)]))
    if problems:
        raise ValidationError(problems)
    return dict(sorted(triggers.items()))


# A trigger that does not state one of these takes the schedule's.
INHERITED_KEYS = {
    "timezone": Key(ZONE, "The zone that times are read in. Default: the app's."),
    "start_at": Key(MOMENT, "No slot falls before this time."),
    "end_at": Key(MOMENT, "No slot falls after this time."),
    "max_runs": Key(COUNT, "The trigger ends after this many runs."),
    "jitter": Key(DURATION_OR_ZERO, "Delay each run by a fixed share of this duration."),
    "calendar": Key(one_or_more(NAME, 20), "Calendars whose times are left out."),
    "misfire": Key(
        Kind(_read_misfire, {"enum": ["once", "skip", "all", True, False]}),
        "What overdue slots get: one run (once, the default), none if late (skip), or all.",
    ),
    "misfire_threshold": Key(DURATION_OR_ZERO, "How late a run may be under `misfire: skip`."),
    "priority": Key(PRIORITY, "Of runs due together, the higher goes first. Default: 5."),
}

TRIGGER_KEYS = Table(
    {**WHEN_KEYS, **INHERITED_KEYS, "kwargs": Key(KWARGS, "Laid over the schedule's kwargs.")}
)

LINK_KEYS = Table(
    {
        "run": Key(NAME, "The schedule to run next.", required=True),
        "on": Key(choice("success", "failure", "always"), "After which outcome. Default: success."),
        "delay": Key(DURATION_OR_ZERO, "How long after the parent's end."),
        "not_before": Key(TIME_OF_DAY, "A time of day, on the day of the parent's slot."),
        "timezone": Key(ZONE, "The zone of `not_before`. Default: the parent's."),
        "kwargs": Key(KWARGS, "Laid over the child's kwargs."),
        "priority": Key(PRIORITY, "Default: the child's."),
    }
)
_LINK = Kind(
    lambda value: LINK_KEYS.read({"run": value} if isinstance(value, str) else value),
    {"anyOf": [NAME.schema, LINK_KEYS.kind.schema]},
)
_NAMED_TRIGGER = Table({"name": Key(NAME, "The trigger's name.", required=True), **TRIGGER_KEYS})
_TRIGGERS = Kind(
    _read_triggers,
    {
        "anyOf": [
            {"type": "object", "additionalProperties": TRIGGER_KEYS.kind.schema},
            {"type": "array", "items": _NAMED_TRIGGER.kind.schema},
        ]
    },
)

SCHEDULE_KEYS = Table(
    {
        "task": Key(NAME, "The name of the Celery task.", required=True),
        "description": Key(text(10_000, one_line=False), "A note for people."),
        "group": Key(NAME, "Schedules of one group are paused, resumed and removed together."),
        **WHEN_KEYS,
        "triggers": Key(_TRIGGERS, "Several named triggers."),
        **INHERITED_KEYS,
        "args": Key(ARGS, "The task's positional arguments."),
        "kwargs": Key(KWARGS, "The task's keyword arguments."),
        "queue": Key(NAME, "Default: where Celery routes the task."),
        "options": Key(Kind(_read_options, {"type": "object"}), "Options of `apply_async`."),
        "overlap": Key(
            choice("allow", "skip", "wait"),
            "What a run does while an earlier one has not ended. Default: allow.",
        ),
        "then": Key(one_or_more(_LINK, 1000), "Schedules to run when a run ends."),
        "recover": Key(FLAG, "Send a run again if its worker dies."),
        "pause_after_failures": Key(COUNT, "Pause after this many failed runs in a row."),
        "paused": Key(FLAG, "Whether the schedule is paused."),
    }
)
