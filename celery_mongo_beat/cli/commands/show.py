"""`show`: everything about one schedule."""

import click

from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import print_json, say, value_text
from celery_mongo_beat.cli.schedule_view import as_full_object
from celery_mongo_beat.cli.table import print_facts
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.cli.words import full_time
from celery_mongo_beat.model.info import ScheduleInfo

_PAUSED_BY = {
    "user": "by name",
    "definition": "in its definition",
    "group": "with its group",
    "app": "with the whole app",
}


@click.command("show")
@click.argument("name")
@target_options()
@json_option
def command(name: str, as_json: bool) -> None:
    """Show one schedule's state and definition."""
    info = current_target().holding(name).get(name)
    if as_json:
        print_json(as_full_object(info))
        return
    print_facts(_facts(info))
    if definition := info.definition:
        say("", "Definition")
        print_facts(((key, value_text(value)) for key, value in definition.items()), indent="  ")


def _facts(info: ScheduleInfo) -> list[tuple[str, str]]:
    paused = ", ".join(_PAUSED_BY.get(by, by) for by in info.paused_by)
    return [
        ("Name", info.name),
        ("App", info.app),
        ("State", info.state),
        ("Error", info.error or ""),
        ("Paused", ": ".join(filter(None, [paused, info.pause_reason]))),
        ("When", info.when),
        ("Next run", full_time(info.next_run_at, info.timezone) or "none"),
        ("Last run", full_time(info.last_run_at, info.timezone) or "never"),
        ("Runs", f"{info.run_count:,}"),
        ("Waiting runs", f"{info.pending:,}" if info.pending else ""),
        ("Latest first", ", ".join(reversed(info.recent))),
        ("Failures", f"{info.failures:,} in a row" if info.failures else ""),
        ("Queue", info.queue or "the app's default, once a beat has run"),
        ("Source", info.source),
        ("Created", full_time(info.created_at, info.timezone)),
    ]
