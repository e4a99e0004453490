"""`remove`: delete schedules, by name or by group."""

import sys
from graphlib import TopologicalSorter

import click

from celery_mongo_beat.cli.exits import Exit, leave
from celery_mongo_beat.cli.options import names_argument, require_one
from celery_mongo_beat.cli.output import note, say
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import counted
from celery_mongo_beat.errors import ValidationError, printable
from celery_mongo_beat.sync.ownership import holder


@click.command("remove")
@names_argument
@click.option("--group", metavar="NAME", help="Remove every schedule of this group.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask before removing several.")
@target_options()
def command(names: tuple[str, ...], group: str | None, yes: bool) -> None:
    """Remove schedules. Their history stays until it expires."""
    require_one({"names": names, "--group": group})
    if group is None:
        _remove_named(names, yes)
        return
    schedules = current_target().having_group(group)
    where = f"of group {group!r} in app {schedules.app_name!r}"
    if not yes:
        _confirm(f"{counted(schedules.count(group=group), 'schedule')} {where}")
    with progress("Removing"):
        count = schedules.remove_group(group)
    say(f"Removed {counted(count, 'schedule')} {where}.")


def _remove_named(names: tuple[str, ...], yes: bool) -> None:
    apps = {name: current_target().holding(name) for name in names}
    infos = {name: schedules.get(name) for name, schedules in apps.items()}
    if len(infos) > 1 and not yes:
        _confirm(counted(len(infos), "schedule"))
    # A child cannot go while its parent still names it.
    order = TopologicalSorter(dict.fromkeys(infos, ()))
    for parent in infos.values():
        for child in parent.children:
            if child in infos and infos[child].app == parent.app and child != parent.name:
                order.add(child, parent.name)
    for name in order.static_order():
        apps[name].remove(name)
        say(f"Removed {name!r} from app {infos[name].app!r}.")
        if not infos[name].editable:
            source = holder(infos[name].source)
            note(f"Warning: the next sync brings {name!r} back, unless you take it out of {source}")


def _confirm(what: str) -> None:
    if not sys.stdin.isatty():
        raise ValidationError(f"this would remove {what}; add --yes to go ahead")
    if not click.confirm(printable(f"Remove {what}?"), err=True):
        note("Nothing was removed.")
        leave(Exit.CHECK_FAILED)
