"""What is stored, as a file that `sync` takes back without a change."""

from collections import Counter
from collections.abc import Collection

from celery_mongo_beat.errors import show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.schedule import BEAT_SCHEDULE, UNDECLARED, Schedule
from celery_mongo_beat.model.stored import Damaged, Filter
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.builtin_tasks import builtin_problems
from celery_mongo_beat.sync.ownership import paused_by_its_user
from celery_mongo_beat.sync.yaml_writer import dump_document


def export_yaml(store: Store, which: Filter) -> str:
    """With a filter, only the calendars that its schedules use are written."""
    schedules: dict[str, Keys] = {}
    calendars_used: set[str] = set()
    left_out: list[str] = []
    for stored in store.schedules.each(which):
        try:
            schedules[stored.name] = _keys(stored, store.settings.allow_tasks)
        except ValueError as error:
            left_out.append(f"Not exported: {stored.name!r}, as {error}")
        else:
            calendars_used.update(
                stored.rules.calendar_names if isinstance(stored, Schedule) else ()
            )
    calendars = {
        name: each.keys
        for name, each in store.calendars.read().items()
        if name in calendars_used or which == Filter()
    }
    head = {"timezone": _lift_timezone(schedules.values()), "calendars": calendars}
    document = {key: value for key, value in head.items() if value} | {"schedules": schedules}
    return dump_document(document, left_out)


def _keys(stored: Schedule | Damaged, allow_tasks: Collection[str]) -> Keys:
    """Raises ValueError with the reason why no file can hold it."""
    if isinstance(stored, Damaged):
        raise ValueError(stored.cause)
    definition = stored.definition
    if definition.local:
        raise ValueError("part of it exists only as Python objects in beat_schedule")
    if stored.source == BEAT_SCHEDULE:
        raise ValueError("it is declared in beat_schedule")
    try:
        keys = definition.keys()
        if "\\ud" in definition.payload or "\\ud" in definition.rules:
            dump_document(
                {"defaults": keys}
            )  # Half a surrogate pair must not fail the whole export.
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        raise ValueError(f"its arguments cannot be written: {show(str(error))}") from None
    if stored.source in UNDECLARED and builtin_problems(keys, allow_tasks):
        raise ValueError("it runs a built-in task that is not in mongo_beat_allow_tasks")
    return keys | {"paused": True} if paused_by_its_user(stored) else keys


def _lift_timezone(schedules: Collection[Keys]) -> str | None:
    """Takes the commonest zone out of `schedules`, for the top of the file."""
    zones = Counter(keys.get("timezone") for keys in schedules)
    if not zones or None in zones:
        return None
    commonest = zones.most_common(1)[0][0]
    for keys in schedules:
        if keys["timezone"] == commonest:
            del keys["timezone"]
    return commonest
