"""`calendar`: named times at which schedules do not run."""

from typing import Any

import click

from celery_mongo_beat.cli.key_options import given, key_options
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import note, print_json_array, say, value_text
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.table import Column, print_table
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.model.calendars import CALENDAR_KEYS

_COLUMNS = [Column("APP", optional=True), Column("NAME"), Column("EXCLUDES", least=20)]


@click.group("calendar")
@target_options()
def command() -> None:
    """Manage calendars: times at which schedules do not run."""


@command.command("set")
@click.argument("name")
@key_options(CALENDAR_KEYS)
@target_options()
def set_calendar(name: str, **keys: Any) -> None:
    """Add or replace a calendar, and recompute its schedules.

    \b
      calendar set days-off --weekdays sat-sun --holidays DE-BY
    """
    schedules = current_target().for_writing()
    with progress("Recomputing schedules"):
        schedules.set_calendar(name, **given(keys))
    say(f"Saved calendar {name!r} in app {schedules.app_name!r}.")


@command.command("list")
@target_options()
@json_option
def list_calendars(as_json: bool) -> None:
    """List calendars."""
    apps = current_target().every()
    found = [(a.app_name, name, keys) for a in apps for name, keys in a.calendars().items()]
    if as_json:
        print_json_array({"app": app, "name": name, "keys": keys} for app, name, keys in found)
    elif found:
        rows = ([app if len(apps) > 1 else "", name, _in_words(keys)] for app, name, keys in found)
        print_table(_COLUMNS, rows)
    else:
        note("No calendars.")


@command.command("remove")
@click.argument("name")
@target_options()
def remove_calendar(name: str) -> None:
    """Remove a calendar that no schedule uses."""
    schedules = current_target().having(f"calendar {name!r}", lambda app: name in app.calendars())
    schedules.remove_calendar(name)
    say(f"Removed calendar {name!r} from app {schedules.app_name!r}.")


def _in_words(keys: dict[str, Any]) -> str:
    listed = {key: value if isinstance(value, list) else [value] for key, value in keys.items()}
    return "; ".join(f"{key}: {', '.join(map(value_text, items))}" for key, items in listed.items())
