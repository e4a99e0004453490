"""`health`: a probe for an app's beats."""

from collections.abc import Callable
from dataclasses import fields
from datetime import timedelta
from typing import Any

import click

from celery_mongo_beat.cli.exits import Exit, leave
from celery_mongo_beat.cli.options import F, json_option
from celery_mongo_beat.cli.output import print_json, say
from celery_mongo_beat.cli.target import Target, current_target, target_options
from celery_mongo_beat.cli.words import counted
from celery_mongo_beat.errors import StoreError
from celery_mongo_beat.health import GRACE, Health, check_health
from celery_mongo_beat.model.values import DURATION, duration, duration_text


def _length(ctx: click.Context, option: click.Parameter, text: str) -> timedelta:
    try:
        return duration(DURATION.read(text))
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


def _duration_option(flag: str, default: str, text: str) -> Callable[[F], F]:
    text = f"{text} Default: {default}."
    return click.option(flag, metavar="DURATION", default=default, callback=_length, help=text)


@click.command("health")
@click.option("--instance", metavar="NAME", help="Judge one beat, by its name or its host's.")
@_duration_option("--grace", duration_text(GRACE), "How long a due run may wait.")
@_duration_option("--timeout", "2s", "How long to wait for MongoDB to answer.")
@target_options()
@json_option
def command(instance: str | None, grace: timedelta, timeout: timedelta, as_json: bool) -> None:
    """Check that beats are alive and due runs are being sent.

    Exits with 0 if so, whatever the warnings, and with 1 if not or if MongoDB is unreachable.
    """
    try:
        reports = _check(current_target(), instance, grace, timeout)
        failures = [] if reports else ["the database has no app"]
    except StoreError as error:
        reports, failures = [], [str(error)]
    ok = not failures and all(each.ok for each in reports)
    if as_json:
        print_json({"ok": ok, "failures": failures, "apps": [_as_object(each) for each in reports]})
    else:
        say(*(f"FAILED: {each}" for each in failures))
        say(*(line for each in reports for line in _lines(each)))
    if not ok:
        leave(Exit.CHECK_FAILED)


def _check(
    target: Target, instance: str | None, grace: timedelta, timeout: timedelta
) -> list[Health]:
    # One try: the usual retries would outlast a probe's own timeout.
    connection = (target.named() or target.cluster.schedules("any")).store.connection
    connection.once(lambda: connection.database.command("ping"), timeout.total_seconds())
    reports = [check_health(each, instance, grace=grace) for each in target.every()]
    if instance is None:
        return reports
    # One beat's probe must not fail because it is no beat of the database's other apps.
    return [each for each in reports if instance in _beats_and_hosts(each)] or reports


def _beats_and_hosts(health: Health) -> set[str]:
    return {name for b in health.beats for name in (b.instance, b.instance.rpartition(":")[0])}


def _as_object(health: Health) -> dict[str, Any]:
    return {"ok": health.ok} | {each.name: getattr(health, each.name) for each in fields(health)}


def _lines(health: Health) -> list[str]:
    counts = {**health.states, "overdue": health.overdue, "failing": health.failing}
    parts = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count)
    facts = f"{counted(len(health.beats), 'live beat')}, {counted(health.schedules, 'schedule')}"
    return [
        f"{health.app}: {'ok' if health.ok else 'FAILED'}, {facts}{f' ({parts})' if parts else ''}",
        *(f"  failure: {each}" for each in health.failures),
        *(f"  warning: {each}" for each in health.warnings),
    ]
