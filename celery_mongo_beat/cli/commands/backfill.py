"""`backfill`: run past slots."""

import click

from celery_mongo_beat.cli.options import dry_run_option, json_option
from celery_mongo_beat.cli.output import print_json, say
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import counted, local_time


@click.command("backfill")
@click.argument("name")
@click.argument("start")
@click.argument("end")
@dry_run_option
@target_options()
@json_option
def command(name: str, start: str, end: str, dry_run: bool, as_json: bool) -> None:
    """Run a schedule's past slots, in order.

    START and END are dates or times in the schedule's zone. Both are included.

    \b
      backfill nightly-report 2027-03-01 2027-03-07 --dry-run
    """
    schedules = current_target().holding(name)
    slots = schedules.backfill(name, start, end, dry_run=dry_run)
    if as_json:
        print_json(
            {"app": schedules.app_name, "name": name, "slots": slots, "applied": not dry_run}
        )
    elif slots:
        zone = schedules.get(name).timezone
        say(*(local_time(slot, zone) for slot in slots))
        verb = "Would ask" if dry_run else "Asked"
        say(f"{verb} for {counted(len(slots), 'run')} of {name!r} in app {schedules.app_name!r}.")
    else:
        say(f"{name!r} has no past slot in that range.")
