"""`schema`: the JSON Schema of schedule files."""

import click

from celery_mongo_beat.cli.output import print_json


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of schedule files, for editors."""
    from celery_mongo_beat.sync.schema import json_schema

    print_json(json_schema())
