"""`beat_schedule` and `add_periodic_task` entries, as declarations."""

from collections.abc import Mapping
from datetime import timedelta
from hashlib import blake2b
from typing import Any, NamedTuple

from celery.schedules import crontab, maybe_schedule

from celery_mongo_beat.errors import Problem, ValidationError, problems_of, show
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.definition import define
from celery_mongo_beat.model.keys import NAME, Keys
from celery_mongo_beat.model.schedule import BEAT_SCHEDULE
from celery_mongo_beat.model.when import WHEN_KEYS
from celery_mongo_beat.model.when.from_celery import when_keys_of
from celery_mongo_beat.sync.declarations import Declarations, Declared


class Local(NamedTuple):
    """The parts of an entry that are Python objects, and so stay in this process."""

    payload: Keys | None
    when: Any


class Static(NamedTuple):
    declarations: Declarations
    local: dict[str, Local]


def declare_static(app: Any, entries: Mapping[Any, Any], timezone: str | None) -> Static:
    static = Static(Declarations(sources={BEAT_SCHEDULE}), {})
    problems: list[Problem] = []
    for key, entry in entries.items():
        name = _usable_name(str(key))
        try:
            keys, local = _keys_of(app, name, entry)
            earlier = keys.pop("renamed_from", ())
            parts = tuple(part for part, held in local._asdict().items() if held is not None)
            definition = define(name, keys, timezone)._replace(local=parts)
        except ValueError as error:
            problems += problems_of(error, "beat_schedule")
            continue
        static.declarations.schedules[name] = Declared(
            definition,
            BEAT_SCHEDULE,
            "beat_schedule",
            (earlier,) if isinstance(earlier, str) else tuple(earlier),
        )
        if parts:
            static.local[name] = local
    if problems:
        raise ValidationError(problems)
    return static


def _keys_of(app: Any, name: str, entry: Any) -> tuple[Keys, Local]:
    if not isinstance(entry, Mapping):
        raise ValidationError([Problem((name,), f"expected a dict, got {show(entry)}")])
    keys = {key: value for key, value in entry.items() if value is not None}
    keys["task"] = getattr(keys.get("task"), "name", keys.get("task"))
    custom = None
    if "schedule" in keys:
        schedule, relative = keys.pop("schedule"), keys.pop("relative", False)
        schedule = maybe_schedule(schedule, relative, app=app) if _is_schedule(schedule) else None
        if schedule is None:
            message = (
                f"expected seconds, a timedelta or a Celery schedule, got {show(entry['schedule'])}"
            )
            raise ValidationError([Problem((name, "schedule"), message)])
        when = when_keys_of(schedule)
        custom = schedule if when is None else None
        keys |= when or {}
        deadline = app.conf.beat_cron_starting_deadline
        if when and isinstance(schedule, crontab) and deadline is not None:
            keys = {"misfire": "skip", "misfire_threshold": deadline} | keys
    elif "schedule" not in entry and not keys.keys() & {*WHEN_KEYS, "triggers"}:
        message = "is required; write None for an entry that only others start"
        raise ValidationError([Problem((name, "schedule"), message)])
    payload = {key: keys[key] for key in ("args", "kwargs", "options", "queue") if key in keys}
    if hasattr(payload.get("args"), "__iter__"):
        keys["args"] = payload["args"] = list(payload["args"])
    if _reads_back(payload):
        return keys, Local(None, custom)
    return keys | {key: _outline(key, part) for key, part in payload.items()}, Local(
        payload, custom
    )


def _is_schedule(value: object) -> bool:
    return isinstance(value, int | float | timedelta) or hasattr(value, "is_due")


def _reads_back(value: object) -> bool:
    try:
        codec.check_storable(value)
        return bool(codec.decode(codec.encode(value)) == value)
    except (ValueError, TypeError):
        return False


def _outline(key: str, part: Any) -> Any:
    """What is stored in place of a local part: enough to route it and to show it."""

    def shown(value: Any) -> Any:
        return value if _reads_back(value) else f"<{type(value).__name__}>"

    if key == "options" and isinstance(part, Mapping):
        named = {name: getattr(value, "name", value) for name, value in part.items()}
        return {name: value for name, value in named.items() if _reads_back(value)}
    if isinstance(part, Mapping):
        return {name: shown(value) for name, value in part.items()}
    return [shown(each) for each in part] if isinstance(part, list) else getattr(part, "name", part)


def _usable_name(name: str) -> str:
    """An unnamed periodic task is called by its signature's repr, which can be any length."""
    try:
        return str(NAME.read(name))
    except ValueError:
        digest = blake2b(ascii(name).encode(), digest_size=6).hexdigest()
        return f"{ascii(name)[1:-1][:200]}~{digest}"
