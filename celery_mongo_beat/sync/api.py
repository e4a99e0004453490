"""Definitions that a program makes through `Schedules`."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from typing import Any

from celery_mongo_beat.errors import ConflictError, Problem, ValidationError, problems_of, show
from celery_mongo_beat.model.calendars import CALENDAR_KEYS, build_calendar
from celery_mongo_beat.model.definition import Definition, define
from celery_mongo_beat.model.keys import FLAG, NAME, Keys
from celery_mongo_beat.model.schedule import API
from celery_mongo_beat.model.when import WHEN_KEYS
from celery_mongo_beat.routing import Defaults
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.apply import apply, sync_lock
from celery_mongo_beat.sync.declarations import Declarations, Declared, DeclaredCalendar
from celery_mongo_beat.sync.planner import Planner, refers_to_others

Many = Mapping[str, Mapping[str, Any]] | Iterable[Mapping[str, Any]]

_KINDS = {"every", "cron", "at", "rrule", "solar"}
_CONFLICTS_SHOWN = 10


def declare(name: Any, keys: Mapping[str, Any], timezone: str | None) -> Declared:
    """`paused` is taken as a call to `pause` or `resume`, which a later call can undo."""
    paused = keys.get("paused")
    if paused is None:
        return Declared(define(name, keys, timezone), API)
    define(name, keys, timezone)
    return Declared(define(name, {**keys, "paused": None}, timezone), API, paused=FLAG.read(paused))


def declare_many(schedules: Many, timezone: str | None) -> Declarations:
    declarations = Declarations()
    problems: list[Problem] = []
    for name, keys in _named(schedules):
        try:
            declared = declare(name, keys, timezone)
        except ValidationError as error:
            problems += error.problems
            continue
        if declarations.schedules.setdefault(name, declared) is not declared:
            problems.append(Problem((name,), "is given twice"))
    if problems:
        raise ValidationError(problems)
    return declarations


def declare_calendar(name: Any, keys: Mapping[str, Any]) -> Declarations:
    try:
        read = CALENDAR_KEYS.read(keys)
        build_calendar(read)
        return Declarations(calendars={NAME.read(name): DeclaredCalendar(read, API)})
    except ValueError as error:
        raise ValidationError(problems_of(error, str(name))) from None


def updated_keys(definition: Definition, changes: Mapping[str, Any]) -> Keys:
    """A new kind of trigger takes the place of the old one, with the keys that went with it."""
    keys = definition.keys()
    if any(changes.get(kind) is not None and kind not in keys for kind in _KINDS):
        keys = {key: value for key, value in keys.items() if key not in WHEN_KEYS}
    return keys | dict(changes)


def save(store: Store, defaults: Defaults, declarations: Declarations, *, replace: bool) -> None:
    """Writes nothing if any of it is wrong or taken."""
    # Two writers could otherwise close a cycle, or copy a calendar that is being changed.
    lock = sync_lock(store) if refers_to_others(declarations) else nullcontext(lambda *_: None)
    with lock as step:
        planner = Planner(store, defaults, declarations, replace=replace)
        plan = planner.plan()
        if not plan.conflicts:
            apply(planner, plan, step)
    if plan.conflicts:
        more = len(plan.conflicts) - _CONFLICTS_SHOWN
        lines = [
            *map(str, plan.conflicts[:_CONFLICTS_SHOWN]),
            *([f"and {more:,} more"] * (more > 0)),
        ]
        raise ConflictError("\n".join(lines))


def _named(schedules: Many) -> Iterable[tuple[Any, Mapping[str, Any]]]:
    pairs = schedules.items() if isinstance(schedules, Mapping) else ((None, s) for s in schedules)
    for name, keys in pairs:
        if not isinstance(keys, Mapping) or (name is None and "name" not in keys):
            raise ValidationError(f"expected a schedule's keys with its name, got {show(keys)}")
        if name is None:
            yield keys["name"], {key: value for key, value in keys.items() if key != "name"}
        else:
            yield name, keys
