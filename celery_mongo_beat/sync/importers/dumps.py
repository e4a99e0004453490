"""Reads a JSON dump from a file or from standard input."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from celery_mongo_beat.errors import ValidationError, printable

_LARGEST = 256 * 2**20
_NEXT_VALUE = re.compile(r"\S")


def read_dump(source: str, expected: str, hook: Callable[[Any], Any] | None = None) -> list[Any]:
    """The items of a JSON array, or values that follow one another as in JSON Lines."""
    if "://" in source:
        raise ValidationError(f"expected {expected}, got a {source.partition(':')[0]}: URL")
    decoder = json.JSONDecoder(object_hook=hook)
    values: list[Any] = []
    try:
        text, position = _text_of(source), 0
        while start := _NEXT_VALUE.search(text, position):
            value, position = decoder.raw_decode(text, start.start())
            values += value if isinstance(value, list) else [value]
    except OSError as error:
        raise refusal(source, f"{error.strerror}; expected {expected}") from None
    except UnicodeDecodeError:
        raise refusal(source, "is not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise refusal(source, f"is not JSON: {error}") from None
    except RecursionError:
        raise refusal(source, "is nested too deeply") from None
    except ValueError as error:
        raise refusal(source, str(error)) from None
    return values


def refusal(source: str, cause: str) -> ValidationError:
    # A URL typed without its scheme arrives here as a path, password and all.
    name = "standard input" if source == "-" else re.sub(r":[^\\].*@", ":**@", source)
    return ValidationError(printable(f"{name}: {cause}"))


def _text_of(source: str) -> str:
    if source == "-":
        data = sys.stdin.buffer.read(_LARGEST + 1)
    else:
        with Path(source).open("rb") as file:
            data = file.read(_LARGEST + 1)
    if len(data) > _LARGEST:
        raise ValueError(f"is larger than {_LARGEST >> 20} MB")
    return data.decode("utf-8-sig")
