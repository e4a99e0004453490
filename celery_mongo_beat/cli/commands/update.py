"""`update`: change some keys of a schedule."""

from typing import Any

import click

from celery_mongo_beat.cli.key_options import given, key_options
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.schedule_view import print_saved
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS


@click.command("update")
@click.argument("name")
@key_options(SCHEDULE_KEYS)
@click.option("--unset", metavar="KEY", multiple=True, help="Remove this key. Repeatable.")
@target_options()
@json_option
def command(name: str, unset: tuple[str, ...], as_json: bool, **keys: Any) -> None:
    """Change some keys of a schedule, and keep the rest.

    \b
      update digest --cron "30 8 * * MON-FRI" --unset end-at
    """
    changes = given(keys)
    removed = dict.fromkeys(key.lstrip("-").replace("-", "_") for key in unset)
    if not changes and not removed:
        raise click.UsageError("give a key to change, such as --cron, or --unset KEY")
    if both := changes.keys() & removed.keys():
        raise click.UsageError(f"{min(both)} is both set and unset")
    target = current_target()
    target.load_tasks()
    info = target.holding(name).update(name, **changes, **removed)
    print_saved("Updated", info, target.celery_app, as_json)
