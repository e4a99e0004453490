"""Options that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show it, and change nothing.")
names_argument = click.argument("names", metavar="[NAME]...", nargs=-1)


def filter_options(function: F) -> F:
    """The command gets them as the keywords that `Schedules.list` takes."""
    from celery_mongo_beat.model.schedule import STATES

    options = [
        click.option("--state", type=click.Choice(STATES, False), help="Only in this state."),
        click.option("--group", metavar="NAME", help="Only this group."),
        click.option("--queue", metavar="NAME", help="Only this queue."),
        click.option("--task", metavar="NAME", help="Only this task."),
        click.option("--source", metavar="SOURCE", help="api, import, beat_schedule or file:PATH."),
        click.option("--search", metavar="TEXT", help="Part of the name or task, in any case."),
        click.option("--failing", is_flag=True, help="Only those whose latest run failed."),
    ]
    for option in reversed(options):
        function = option(function)
    return function


def require_one(given: dict[str, object]) -> None:
    """Of several ways to say which schedules, exactly one must be used."""
    if sum(value not in (None, False, ()) for value in given.values()) != 1:
        *first, last = given
        raise click.UsageError(f"give either {', '.join(first)} or {last}")
