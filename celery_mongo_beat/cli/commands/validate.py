"""`validate`: check YAML files, without a database."""

from dataclasses import asdict

import click

from celery_mongo_beat.cli.exits import Exit, leave
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import print_json, say
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import allow_task_option, current_target, hidden_target_options
from celery_mongo_beat.cli.words import counted
from celery_mongo_beat.errors import ValidationError
from celery_mongo_beat.sync.validate import validate_files


@click.command("validate")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@allow_task_option
@hidden_target_options
@json_option
def command(files: tuple[str, ...], as_json: bool) -> None:
    """Check YAML files, without a database.

    With -A it also checks task names and arguments, and the default is mongo_beat_files.
    """
    target = current_target()
    target.load_tasks()
    try:
        with progress("Checking"):
            found = validate_files(files, target.celery_app, target.allow_tasks)
    except ValidationError as error:
        if not as_json:
            raise
        print_json({"valid": False, "problems": [asdict(each) for each in error.problems]})
        leave(Exit.BAD_INPUT)
    schedules, calendars = len(found.schedules), len(found.calendars)
    if as_json:
        print_json({"valid": True, "problems": [], "schedules": schedules, "calendars": calendars})
    else:
        also = f" and {counted(calendars, 'calendar')}" if calendars else ""
        say(f"Valid: {counted(schedules, 'schedule')}{also}.")
