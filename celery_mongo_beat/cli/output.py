"""Printing. Results go to standard output; remarks about them go to standard error."""

import json
import sys
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from datetime import date, time, timedelta
from itertools import islice

import click

from celery_mongo_beat.errors import printable

_ITEMS_PER_WRITE = 500


def say(*lines: str) -> None:
    """Each argument stays one line, whatever it holds."""
    if lines:
        click.echo("\n".join(map(printable, lines)))


def note(*lines: str) -> None:
    if lines:
        click.echo("\n".join(map(printable, lines)), err=True)


def print_document(text: str) -> None:
    """YAML is UTF-8, whatever the locale."""
    sys.stdout.flush()
    click.echo(text.encode(), nl=False)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=_plain))


def print_json_array(items: Iterable[object]) -> None:
    """One item to a line, written as they come."""
    lines = map(json.JSONEncoder(default=_plain).encode, items)
    before = "[\n"
    while some := list(islice(lines, _ITEMS_PER_WRITE)):
        click.echo(before + ",\n".join(some), nl=False)
        before = ",\n"
    click.echo("[]" if before == "[\n" else "\n]")


def value_text(value: object) -> str:
    """Text as it is, and anything else as JSON."""
    if isinstance(value, str):
        return value
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _plain(value: object) -> object:
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if is_dataclass(value):
        return {each.name: getattr(value, each.name) for each in fields(value)}
    return str(value)
