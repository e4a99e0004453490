"""One schedule, as a JSON object and in a sentence."""

from dataclasses import fields

from celery_mongo_beat.cli.output import note, print_json, say
from celery_mongo_beat.cli.words import full_time
from celery_mongo_beat.errors import suggestion
from celery_mongo_beat.model.info import ScheduleInfo
from celery_mongo_beat.model.keys import Keys

_FIELDS = [*(each.name for each in fields(ScheduleInfo) if each.name[0] != "_"), "when"]


def as_object(info: ScheduleInfo) -> Keys:
    return {name: getattr(info, name) for name in _FIELDS}


def as_full_object(info: ScheduleInfo) -> Keys:
    return as_object(info) | {"definition": info.definition}


def outlook(info: ScheduleInfo) -> str:
    if info.state == "paused":
        return "It is paused."
    if info.next_run_at is None:
        return "No run is due."
    return f"Next run: {full_time(info.next_run_at, info.timezone)}."


def print_saved(verb: str, info: ScheduleInfo, celery_app: object, as_json: bool) -> None:
    if as_json:
        print_json(as_full_object(info))
    else:
        say(f"{verb} {info.name!r} in app {info.app!r}: {info.when}.", outlook(info))
    tasks = getattr(celery_app, "tasks", None)
    if tasks is not None and info.task not in tasks:
        note(f"Warning: this app has no task {info.task!r}{suggestion(info.task, tasks)}")
