"""`schema`: the JSON Schema of schedule files."""

import click

from celery_mongo_beat.cli.output import print_json
from celery_mongo_beat.cli.target import hidden_target_options
from celery_mongo_beat.sync.schema import json_schema


@click.command("schema")
@hidden_target_options
def command() -> None:
    """Print the JSON Schema of schedule files, for editors."""
    print_json(json_schema())
