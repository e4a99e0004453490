"""`sync`: make the database match YAML files."""

import click

from celery_mongo_beat.cli.exits import Exit, leave
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.plan_view import print_plan
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import allow_task_option, current_target, target_options


@click.command("sync")
@click.argument("files", metavar="[FILE]...", nargs=-1)
@click.option("--dry-run", is_flag=True, help="Print the plan, field by field; change nothing.")
@click.option("--check", is_flag=True, help="Like --dry-run, and exit with 1 if anything differs.")
@click.option("--adopt", is_flag=True, help="Take over names that the API or another file holds.")
@allow_task_option
@target_options()
@json_option
def command(files: tuple[str, ...], dry_run: bool, check: bool, adopt: bool, as_json: bool) -> None:
    """Make the database match YAML files.

    Adds, updates and removes these files' own schedules, and no others. With -A, the default is
    mongo_beat_files. If any file has an error, nothing changes.
    """
    schedules, applied = current_target().for_writing(), not (dry_run or check)
    with progress("Syncing" if applied else "Comparing") as step:
        plan = schedules.sync(*files, dry_run=not applied, adopt=adopt, progress=step)
    print_plan(plan, applied=applied, as_json=as_json)
    if plan.conflicts:
        leave(Exit.CONFLICT)
    if check and not plan.in_sync:
        leave(Exit.CHECK_FAILED)
