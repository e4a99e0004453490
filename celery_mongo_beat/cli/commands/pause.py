"""`pause`: stop schedules from firing."""

import click

from celery_mongo_beat.cli.options import names_argument, require_one
from celery_mongo_beat.cli.output import say
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import counted


@click.command("pause")
@names_argument
@click.option("--group", metavar="NAME", help="Pause a group, and schedules that join it later.")
@click.option("--all", "everything", is_flag=True, help="Pause the app, and later schedules.")
@click.option("--reason", help="Shown by list and show, and in the dashboard.")
@target_options()
def command(
    names: tuple[str, ...], group: str | None, everything: bool, reason: str | None
) -> None:
    """Pause schedules, a group or a whole app."""
    require_one({"names": names, "--group": group, "--all": everything})
    target = current_target()
    if names:
        for name, schedules in {name: target.holding(name) for name in names}.items():
            schedules.pause(name, reason)
            say(f"Paused {name!r} in app {schedules.app_name!r}.")
        return
    schedules = target.only_existing() if group is None else target.having_group(group)
    with progress("Pausing"):
        count = (
            schedules.pause_all(reason) if group is None else schedules.pause_group(group, reason)
        )
    what = "" if group is None else f"group {group!r} of "
    say(f"Paused {what}app {schedules.app_name!r}: {counted(count, 'schedule')} changed.")
