"""The `celery mongo-beat` entry point, which every `celery` command imports."""

import click

mongo_beat = click.Group("mongo-beat")
