"""A document in our file format as tidy YAML.

PyYAML's emitter cannot write comments, and takes several times as long.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from celery_mongo_beat.errors import printable
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.when.cron import Cron
from celery_mongo_beat.sync.yaml_scalars import spell

_WIDTH = 100
_LONGEST_SIMPLE_KEY = 1000  # YAML wants a longer one introduced by "?"
_SECTIONS = ("defaults", "calendars", "schedules")


def dump_document(document: Mapping[str, Any], notes: Iterable[str] = ()) -> str:
    """`notes` become leading comments. Raises ValueError for a value that cannot be written."""
    parts = ["\n".join(f"# {printable(note)}".rstrip() for note in notes)]
    for key, value in _plain_data(document).items():
        if key in _SECTIONS and value:
            entries = _block(value, "  ", ours=True) if key == "defaults" else _named(value, "  ")
            parts.append("\n".join([f"{key}:", *entries]))
        else:
            parts.append("\n".join(_entry(key, value, "")))
    return "\n\n".join(filter(None, parts)) + "\n"


def _plain_data(document: Mapping[str, Any]) -> Any:
    """A Decimal, UUID or the like becomes the `__type__` and `__value__` of Celery's JSON."""
    try:
        return json.loads(codec.encode(document))
    except TypeError as error:
        raise ValueError(str(error)) from None


def _named(entries: Mapping[str, Any], indent: str) -> Iterator[str]:
    """Schedules, calendars or triggers."""
    for name, keys in entries.items():
        if keys and isinstance(keys, dict):
            yield _key(name, indent)
            yield from _block(keys, indent + "  ", ours=True)
        else:
            yield from _entry(name, keys, indent)


def _block(keys: Mapping[str, Any], indent: str, *, ours: bool = False) -> Iterator[str]:
    """`ours` tells the keys of the format from a user's own, which may have the same names."""
    for key, value in keys.items():
        if ours and key == "cron":
            yield from _crons(value, keys.get("dialect"), indent)
        elif ours and key == "triggers" and value and isinstance(value, dict):
            yield f"{indent}triggers:"
            yield from _named(value, indent + "  ")
        elif ours and key in ("triggers", "then") and value and isinstance(value, list):
            yield f"{indent}{key}:"
            yield from _items(value, indent + "  ", ours=True)
        else:
            yield from _entry(key, value, indent)


def _entry(key: str, value: Any, indent: str) -> Iterator[str]:
    line = f"{_key(key, indent)} {_flow(value)}"
    if len(line) <= _WIDTH or not (value and isinstance(value, dict | list)):
        yield line
    else:
        yield _key(key, indent)
        inner = indent + "  "
        yield from _block(value, inner) if isinstance(value, dict) else _items(value, inner)


def _items(items: Any, indent: str, *, ours: bool = False) -> Iterator[str]:
    for item in items:
        line = f"{indent}- {_flow(item)}"
        if item and isinstance(item, dict) and (ours or len(line) > _WIDTH):
            first, *rest = _block(item, indent + "  ", ours=ours)
            yield from (f"{indent}- {first.lstrip()}", *rest)
        else:
            yield line


def _key(key: str, indent: str) -> str:
    spelt = spell(key)
    return (
        f"{indent}{spelt}:" if len(spelt) < _LONGEST_SIMPLE_KEY else f"{indent}? {spelt}\n{indent}:"
    )


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow_key(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    return spell(value)


def _flow_key(key: str) -> str:
    spelt = spell(key)
    return spelt if len(spelt) < _LONGEST_SIMPLE_KEY else f"? {spelt} "


def _crons(value: Any, dialect: str | None, indent: str) -> Iterator[str]:
    if value and isinstance(value, list):
        yield f"{indent}cron:"
        yield from (f"{indent}  - {_described(each, dialect)}" for each in value)
    else:
        yield f"{indent}cron: {_described(value, dialect)}"


def _described(expression: Any, dialect: str | None) -> str:
    words = _in_words(expression, dialect) if isinstance(expression, str) else None
    return f"{_flow(expression)}  # {words}" if words else _flow(expression)


@lru_cache(maxsize=4096)
def _in_words(expression: str, dialect: str | None) -> str | None:
    try:
        return printable(Cron(expression, dialect=dialect).describe().removesuffix(" (UTC)"))
    except ValueError:
        return None  # Reading the file reports it, with its line.
