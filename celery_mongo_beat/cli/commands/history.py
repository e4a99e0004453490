"""`history`: what became of each slot, latest first."""

import shlex
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import click

from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import note, print_json_array
from celery_mongo_beat.cli.table import Column, print_table
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import length, local_time
from celery_mongo_beat.client import Schedules
from celery_mongo_beat.errors import NotFoundError, show
from celery_mongo_beat.model.run import RUN_STATES, RunRecord
from celery_mongo_beat.model.values import duration

_COLUMNS = [
    Column("SLOT"),
    Column("APP", optional=True),
    Column("NAME", least=20, optional=True),
    Column("STATE"),
    Column("LATE", rank=3),
    Column("TOOK", rank=2),
    Column("ID", rank=4),
    Column("NOTE", rank=1, least=16, optional=True),
]


@click.command("history")
@click.argument("name", required=False)
@click.option(
    "--state", type=click.Choice(RUN_STATES, False), multiple=True, help="Only these. Repeatable."
)
@click.option("--since", metavar="TIME", help="A date or time, or how long ago, such as 2h.")
@click.option("--until", metavar="TIME", help="Like --since. A date includes that day.")
@click.option(
    "--limit", type=click.IntRange(1, 10**8), default=50, metavar="N", help="Default: 50."
)
@click.option("--before", metavar="ID", multiple=True, help="Start after this run: the next page.")
@target_options()
@json_option
def command(
    name: str | None,
    state: tuple[str, ...],
    since: str | None,
    until: str | None,
    limit: int,
    before: tuple[str, ...],
    as_json: bool,
) -> None:
    """List runs and skipped slots, latest first.

    Times are read and shown in the app's zone.
    """
    target = current_target()
    apps = target.every()
    cursors = dict(_cursor(apps, run_id) for run_id in before)
    filters = {"state": state, "since": _moment(since), "until": _moment(until)}
    found = [
        record
        for each in apps
        for record in each.history(
            name, before=cursors.get(each.app_name), limit=limit + 1, **filters
        )
    ]
    page = sorted(found, key=lambda record: (record.slot, record.id), reverse=True)[:limit]
    # A removed schedule still has its history, so only a name with neither is unknown.
    if not page and name is not None and not any(each.history(name, limit=1) for each in apps):
        target.all_holding(name)
    if as_json:
        print_json_array(map(_as_object, page))
    elif page:
        zones = {each.app_name: each.defaults().timezone or "UTC" for each in apps}
        print_table(_COLUMNS, (_row(r, zones[r.app], len(apps) > 1, name is None) for r in page))
    else:
        note(f"No runs: {unknown}" if (unknown := target.unknown_app()) else "No runs.")
    if len(found) > limit:
        # Each app's history is paged on its own, so each has its place to go on from.
        cursors |= {record.app: record.id for record in page}
        more = " ".join(f"--before {shlex.quote(run_id)}" for run_id in cursors.values())
        note(f"Showing {limit:,}. For earlier runs, raise --limit or add {more}")


def _cursor(apps: list[Schedules], run_id: str) -> tuple[str, str]:
    for each in apps:
        with suppress(NotFoundError):
            each.history(before=run_id, limit=1)
            return each.app_name, run_id
    raise NotFoundError(f"no run has the id {show(run_id)}; it may have expired")


def _moment(text: str | None) -> Any:
    if text and not text.isdigit():  # 20270304 is a date.
        with suppress(ValueError):
            return datetime.now(UTC) - duration(text.removesuffix(" ago"))
    return text


def _as_object(record: RunRecord) -> dict[str, Any]:
    return asdict(record) | {"lateness": record.lateness, "duration": record.duration}


def _row(record: RunRecord, zone: str, with_app: bool, with_name: bool) -> list[str]:
    remarks = [
        record.error,
        record.reason,
        record.count > 1 and f"{record.count:,} slots to {local_time(record.last_slot, zone)}",
        record.cause != "trigger" and record.cause,
        record.trigger and f"trigger {record.trigger}",
        record.retries and f"retries: {record.retries}",
    ]
    return [
        local_time(record.slot, zone),
        record.app if with_app else "",
        record.name if with_name else "",
        record.state,
        length(record.lateness),
        length(record.duration),
        record.id,
        ", ".join(str(each) for each in remarks if each),
    ]
