"""`next`: an expression in words, and its next times."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

import click

from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.output import print_json, say
from celery_mongo_beat.cli.target import Target, current_target, target_options
from celery_mongo_beat.cli.words import full_time
from celery_mongo_beat.errors import ValidationError, show
from celery_mongo_beat.model.keys import Keys, Table
from celery_mongo_beat.model.schedule_keys import TRIGGER_KEYS
from celery_mongo_beat.model.values import moment
from celery_mongo_beat.model.when import build_when
from celery_mongo_beat.routing import defaults_of

_KEYS = Table({**TRIGGER_KEYS, "from": TRIGGER_KEYS["start_at"]})
# What each kind looks like, valid or not, so that a faulty one is not taken for a name.
_SHAPES = {
    "rrule": re.compile(r".*\bFREQ=.*", re.I | re.S),
    "cron": re.compile(r"@\w+|[\d*?][\d*?,/-]*\s+[\d*?].*|\*.*", re.S),
    "every": re.compile(r"(every\s+)?[\d.]+(\s*[a-z]+([\s,]*(and\s+)?[\d.]+\s*[a-z]+)*)?", re.I),
}


class _Preview(NamedTuple):
    when: str
    timezone: str
    times: list[datetime]
    state: str | None = None  # of a stored schedule


@click.command("next")
@click.argument("words", metavar="EXPRESSION|NAME", nargs=-1, required=True)
@click.option(
    "-n", "--count", type=click.IntRange(1, 10_000), default=5, metavar="N", help="Default: 5."
)
@click.option("--timezone", metavar="ZONE", help="Default: the app's with -A, or else UTC.")
@click.option("--dialect", metavar="unix|quartz|celery", help="How to read a cron expression.")
@click.option("--from", "start", metavar="TIME", help="List the times after this. Default: now.")
@click.option("--name", "is_name", is_flag=True, help="It is a name, whatever it looks like.")
@target_options()
@json_option
def command(
    words: tuple[str, ...],
    count: int,
    timezone: str | None,
    dialect: str | None,
    start: str | None,
    is_name: bool,
    as_json: bool,
) -> None:
    """Explain an expression or a schedule, and list its next times.

    An expression is a cron line, an interval or an RFC 5545 rule, and needs no database.

    \b
      next "0 9 * * MON" --timezone Europe/Berlin
      next 1h30m
      next "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9"
      next nightly-report
    """
    if len(words) > 1:
        raise click.UsageError('put the expression in quotes, as in "0 9 * * MON"')
    target, text = current_target(), words[0]
    keys = {"timezone": timezone, "dialect": dialect, "from": start}
    kind = next((kind for kind, shape in _SHAPES.items() if shape.fullmatch(text.strip())), None)
    if kind and not is_name:
        expression = re.sub(r"(?i)^\s*every\s+", "", text)
        preview = _of_expression(target, _KEYS.read(keys | {kind: expression}), count)
    elif not (target.has_database or is_name):
        raise ValidationError(
            f"{show(text)} is no cron expression, interval or rule; "
            "if it is a schedule's name, give --url or -A"
        )
    elif any(keys.values()):
        raise click.UsageError("--timezone, --dialect and --from go only with an expression")
    else:
        schedules = target.holding(text)
        info = schedules.get(text)
        preview = _Preview(info.when, info.timezone, schedules.upcoming(text, count), info.state)
    if as_json:
        print_json(preview._asdict())
        return
    say(preview.when, *(f"  {full_time(each, preview.timezone)}" for each in preview.times))
    if len(preview.times) < count:
        say("There is no later time." if preview.times else "No time is left.")
    if preview.state == "paused":
        say("It is paused: these runs are sent only if it is resumed.")


def _of_expression(target: Target, keys: Keys, count: int) -> _Preview:
    app = target.celery_app
    zone = keys.get("timezone") or (app and defaults_of(app).timezone) or "UTC"
    when = build_when(keys, zone)
    assert when is not None
    now = datetime.now(UTC).replace(microsecond=0)
    after = anchor = moment(keys["from"], zone) if "from" in keys else now
    times: list[datetime] = []
    while len(times) < count and (slot := when.next_after(after, anchor)):
        times.append(after := slot)
    return _Preview(when.describe(), when.timezone, times)
