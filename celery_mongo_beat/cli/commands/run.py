"""`run`: one extra run."""

from typing import Any

import click

from celery_mongo_beat.cli.key_options import key_options
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import note, print_json, say
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.model.schedule_keys import TRIGGER_KEYS


@click.command("run")
@click.argument("name")
@key_options({"kwargs": TRIGGER_KEYS["kwargs"]})
@target_options()
@json_option
def command(name: str, kwargs: dict[str, Any] | None, as_json: bool) -> None:
    """Ask for one extra run now, and print its task id.

    A beat sends it, even if the schedule is paused. The regular runs stay as they are.
    """
    schedules = current_target().holding(name)
    task_id = schedules.run_now(name, kwargs)
    if as_json:
        print_json({"app": schedules.app_name, "name": name, "id": task_id})
    else:
        note(f"A beat of app {schedules.app_name!r} will send {name!r} with this task id:")
        say(task_id)
