"""`add`: store a schedule."""

from typing import Any

import click

from celery_mongo_beat.cli.key_options import given, key_options
from celery_mongo_beat.cli.options import json_option
from celery_mongo_beat.cli.schedule_view import print_saved
from celery_mongo_beat.cli.target import current_target, target_options
from celery_mongo_beat.errors import ConflictError
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS


@click.command("add")
@click.argument("name")
@key_options(SCHEDULE_KEYS)
@click.option("--replace", is_flag=True, help="Take the place of a schedule of this name.")
@target_options()
@json_option
def command(name: str, replace: bool, as_json: bool, **keys: Any) -> None:
    """Add a schedule.

    \b
      add digest --task mail.digest --cron "0 9 * * MON-FRI" --timezone Europe/Berlin
      add poll --task feeds.poll --every 5m --args '[42]' --kwargs '{"full": true}'
    """
    target = current_target()
    schedules = target.for_writing()
    try:
        info = schedules.add(name, replace=replace, **given(keys))
    except ConflictError as error:
        raise ConflictError(str(error).replace("pass replace=True", "add --replace")) from None
    print_saved("Saved" if replace else "Added", info, target.celery_app, as_json)
