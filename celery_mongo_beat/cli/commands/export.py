"""`export`: an app's schedules as YAML."""

from typing import Any

import click

from celery_mongo_beat.cli.options import filter_options
from celery_mongo_beat.cli.output import print_document
from celery_mongo_beat.cli.progress import progress
from celery_mongo_beat.cli.target import current_target, target_options


@click.command("export")
@target_options()
@filter_options
def command(**filters: Any) -> None:
    """Print one app's schedules and calendars as YAML.

    `sync --adopt` takes the file back, and from then on owns those schedules.
    """
    schedules = current_target().only_existing()
    with progress("Exporting"):
        text = schedules.export(**filters)
    print_document(text)
