"""`resume`: undo a pause."""

import click

from celery_mongo_beat.cli.options import names_argument, require_one
from celery_mongo_beat.cli.output import note, say
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.schedule_view import outlook
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import counted
from celery_mongo_beat.client import Schedules


@click.command("resume")
@names_argument
@click.option("--group", metavar="NAME", help="Undo `pause --group`, and no other pause.")
@click.option("--all", "everything", is_flag=True, help="Undo `pause --all`, and no other pause.")
@target_options()
def command(names: tuple[str, ...], group: str | None, everything: bool) -> None:
    """Resume schedules. Slots that passed meanwhile are not run."""
    require_one({"names": names, "--group": group, "--all": everything})
    target = current_target()
    if names:
        for name, schedules in {name: target.holding(name) for name in names}.items():
            was_paused = schedules.get(name).paused_by
            schedules.resume(name)
            which = f"{name!r} in app {schedules.app_name!r}"
            done = f"Resumed {which}." if was_paused else f"{which} was not paused."
            say(f"{done} {outlook(schedules.get(name))}")
        return
    if group is None:
        schedules = target.only_existing()
    else:
        schedules = target.having(f"group {group!r}", lambda each: _knows(each, group))
    with progress("Resuming"):
        count = schedules.resume_all() if group is None else schedules.resume_group(group)
    what = "" if group is None else f"group {group!r} of "
    say(f"Resumed {what}app {schedules.app_name!r}: {counted(count, 'schedule')} changed.")
    if left := schedules.count(state="paused", group=group):
        note(f"Still paused in another way: {left:,}. See `list --state paused`.")


def _knows(schedules: Schedules, group: str) -> bool:
    """A group stays paused after its last schedule has gone."""
    pauses = schedules.store.apps.read().pauses
    return any(each.group == group for each in pauses) or bool(schedules.list(group=group, limit=1))
