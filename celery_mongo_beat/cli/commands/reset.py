"""`reset`: take schedules out of `error`."""

import click

from celery_mongo_beat.cli.output import say
from celery_mongo_beat.cli.schedule_view import outlook
from celery_mongo_beat.cli.target import current_target, target_options


@click.command("reset")
@click.argument("names", metavar="NAME...", nargs=-1, required=True)
@target_options()
def command(names: tuple[str, ...]) -> None:
    """Clear a schedule's error, so that it is tried again at once."""
    for name, schedules in {name: current_target().holding(name) for name in names}.items():
        had_error = schedules.get(name).error
        schedules.reset(name)
        which = f"{name!r} in app {schedules.app_name!r}"
        done = f"Reset {which}." if had_error else f"{which} had no error."
        say(f"{done} {outlook(schedules.get(name))}")
