"""`list`: schedules in order of name, over one app or all."""

import heapq
import shlex
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Any

import click

from celery_mongo_beat.cli.options import filter_options, json_option
from celery_mongo_beat.cli.output import note, print_json_array
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.schedule_view import as_object
from celery_mongo_beat.cli.table import Column, print_table
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import from_now
from celery_mongo_beat.client import Schedules
from celery_mongo_beat.model.info import ScheduleInfo

_ROWS = 100
_LARGEST_READ = 2000
_NAME = attrgetter("name")
_COLUMNS = [
    Column("APP", optional=True),
    Column("NAME", least=30),
    Column("STATE"),
    Column("NEXT", rank=1),
    Column("LAST", rank=3),
    Column("WHEN", rank=2, least=24),
    Column("TASK", rank=5, least=20),
    Column("QUEUE", rank=6, optional=True),
    Column("GROUP", rank=7, optional=True),
    Column("NOTE", rank=4, least=16, optional=True),
]


@click.command("list")
@target_options()
@filter_options
@click.option(
    "--limit",
    type=click.IntRange(1, 10**9),
    metavar="N",
    help=f"Stop after N. Default: {_ROWS} in a table, and all in JSON.",
)
@click.option("--all", "everything", is_flag=True, help="No limit.")
@click.option("--after", metavar="NAME", help="Start after this name: the next page.")
@json_option
def command(
    limit: int | None, everything: bool, after: str | None, as_json: bool, **filters: Any
) -> None:
    """List schedules, with their state and next run."""
    if limit and everything:
        raise click.UsageError("give either --limit or --all")
    target = current_target()
    apps = target.every()
    page = _Page(apps, filters, after, limit or (None if everything or as_json else _ROWS))
    if as_json:
        print_json_array(map(as_object, page))
    else:
        with progress("Reading"):
            rows = [_row(info, with_app=len(apps) > 1) for info in page]
        if rows:
            print_table(_COLUMNS, rows)
    if page.ends_at is not None:
        total = sum(each.count(**filters) for each in apps)
        more = f"--after {shlex.quote(page.ends_at)}"
        note(f"Showing {page.size:,} of {total:,}. For more, add {more} or --all.")
    elif not page.size and (unknown := target.unknown_app()):
        note(f"Warning: {unknown}")
    elif not page.size and not as_json:
        note("No schedule matches." if after or any(filters.values()) else "No schedules.")


class _Page:
    """Once it has been read, `ends_at` is its last name if more schedules follow."""

    def __init__(
        self, apps: list[Schedules], filters: dict[str, Any], after: str | None, limit: int | None
    ) -> None:
        step = min(_LARGEST_READ, limit + 1 if limit else _LARGEST_READ)
        self._merged = heapq.merge(*(_read(each, filters, after, step) for each in apps), key=_NAME)
        self._limit = limit
        self.size = 0
        self.ends_at: str | None = None

    def __iter__(self) -> Iterator[ScheduleInfo]:
        last = None
        # Namesakes in several apps stay on one page, since the next starts after their name.
        for name, namesakes in groupby(self._merged, _NAME):
            if self._limit and self.size >= self._limit:
                self.ends_at = last
                return
            for info in namesakes:
                self.size += 1
                yield info
            last = name


def _read(
    schedules: Schedules, filters: dict[str, Any], after: str | None, step: int
) -> Iterator[ScheduleInfo]:
    while infos := schedules.list(after=after, limit=step, **filters):
        yield from infos
        if len(infos) < step:
            return
        after = infos[-1].name


def _row(info: ScheduleInfo, *, with_app: bool) -> list[str]:
    failing = f"failed {info.failures:,} in a row" if info.failures else ""
    return [
        info.app if with_app else "",
        info.name,
        info.state,
        from_now(info.next_run_at),
        from_now(info.last_run_at),
        info.when,
        info.task,
        info.queue or "",
        info.group or "",
        info.error or info.pause_reason or failing,
    ]
