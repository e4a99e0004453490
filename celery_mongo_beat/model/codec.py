"""Users' values as text, in Celery's own JSON, so that any key and Celery's extra types survive."""

import json
from collections.abc import Mapping
from typing import Any

from kombu.utils.json import JSONEncoder, object_hook

from celery_mongo_beat.errors import show

DEEPEST = 50
LARGEST = 1_000_000


def _known_or_plain(value: dict[str, Any]) -> Any:
    try:
        return object_hook(value)
    except (ValueError, TypeError):
        return value


_encoder = JSONEncoder(separators=(",", ":"))
_decoder = json.JSONDecoder(object_hook=object_hook)
_lenient_decoder = json.JSONDecoder(object_hook=_known_or_plain)


def encode(value: object) -> str:
    text: str = _encoder.encode(value)
    return text


def decode(text: str, *, keep_unknown: bool = False) -> Any:
    """`keep_unknown` is for processes that lack the types which an app registers with kombu."""
    return (_lenient_decoder if keep_unknown else _decoder).decode(text)


def same(one: str, other: str) -> bool:
    """Whether two texts hold the same value, in whatever order their keys stand."""
    try:
        return one == other or _sorted(one) == _sorted(other)
    except ValueError:  # damaged by hand
        return False


def _sorted(text: str) -> str:
    return json.dumps(json.loads(text), sort_keys=True)


def check_storable(value: object) -> None:
    """Raise ValueError unless `value` is within the limits and can be written as text."""
    # Counting as we go stops a structure that repeats itself before it is spelt out.
    level, seen, plain = [value], 0, True
    for _ in range(DEEPEST):
        below: list[object] = []
        for item in level:
            if isinstance(item, str):
                seen += len(item)
            elif isinstance(item, dict):
                plain = plain and all(type(key) is str for key in item)
                below += (*item, *item.values())
            elif isinstance(item, list | tuple):
                below += item
            elif not (item is None or isinstance(item, int | float)):
                plain = False
            if seen + len(below) > LARGEST:
                raise ValueError(f"is too large; the limit is {LARGEST:,} characters and items")
        if not below:
            break
        level, seen = below, seen + len(below)
    else:
        raise ValueError(f"is nested too deeply; the limit is {DEEPEST} levels")
    try:
        if not plain:
            encode(value)
    except (TypeError, ValueError, AttributeError) as error:
        raise ValueError(f"cannot be stored as Celery's JSON: {error.args[0]}") from None


def read_args(value: object) -> list[Any]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a list, such as [42], got {show(value)}")
    check_storable(value)
    return list(value)


def read_kwargs(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping) or not all(isinstance(key, str) for key in value):
        raise ValueError(f"expected names with values, such as {{'id': 42}}, got {show(value)}")
    kwargs = dict(value)
    check_storable(kwargs)
    return kwargs
