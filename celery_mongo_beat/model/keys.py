"""Tables of keys: the one description that validation, JSON Schema and help text are made from.

A key's `read` turns any accepted spelling into one canonical JSON value, or raises ValueError.
Reading a canonical value again gives the same value, so stored data takes the same path as input.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, problems_of, show, suggestion

Keys = dict[str, Any]


@dataclass(frozen=True)
class Kind:
    """A type of value: how to read it, and its JSON Schema."""

    read: Callable[[Any], Any]
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Key:
    kind: Kind
    help: str
    required: bool = False


class Table(dict[str, Key]):
    """The keys that one mapping may have."""

    def __init__(self, keys: Mapping[str, Key]) -> None:
        super().__init__(keys)
        self._required = [name for name, key in self.items() if key.required]

    def read(self, raw: object) -> Keys:
        """Canonical values for `raw`, less those that are None. Reports all faults at once."""
        if not isinstance(raw, Mapping):
            raise ValueError(f"expected keys with values, got {show(raw)}")
        keys: Keys = {}
        problems: list[Problem] = []
        for name, value in raw.items():
            if name not in self:
                hint = suggestion(name, self) or f"; the keys are {', '.join(self)}"
                problems.append(Problem((str(name),), f"unknown key{hint}"))
            elif value is not None:
                try:
                    keys[name] = self[name].kind.read(value)
                except ValueError as error:
                    problems += problems_of(error, name)
        problems += [Problem((n,), "is required") for n in self._required if raw.get(n) is None]
        if problems:
            raise ValidationError(problems)
        return keys

    @property
    def kind(self) -> Kind:
        schema = {
            "type": "object",
            "additionalProperties": False,
            "properties": {n: {**k.kind.schema, "description": k.help} for n, k in self.items()},
        }
        return Kind(self.read, schema | ({"required": self._required} if self._required else {}))


def text(longest: int, *, one_line: bool = True) -> Kind:
    def read(value: object) -> str:
        if not isinstance(value, str) or (one_line and not value.strip()):
            raise ValueError(f"expected text, got {show(value)}")
        if len(value) > longest:
            raise ValueError(f"is {len(value):,} characters long; the limit is {longest:,}")
        if not value.isprintable() and any(
            char == "\0" or "\ud800" <= char <= "\udfff" or (one_line and char < " ")
            for char in value
        ):
            raise ValueError(f"{show(value)} holds a control character")
        return str.__str__(value)

    return Kind(read, {"type": "string", "maxLength": longest})


def whole_number(least: int, most: int) -> Kind:
    def read(value: object) -> int:
        if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,15}", value.strip()):
            value = int(value)  # as an environment variable or a quoted value gives it
        if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
            raise ValueError(f"expected a whole number from {least} to {most}, got {show(value)}")
        return int(value)

    return Kind(read, {"type": "integer", "minimum": least, "maximum": most})


def choice(*words: str) -> Kind:
    def read(value: object) -> str:
        if isinstance(value, str) and value.strip().lower() in words:
            return value.strip().lower()
        hint = suggestion(value, words) if isinstance(value, str) else ""
        raise ValueError(f"expected one of {', '.join(words)}, got {show(value)}{hint}")

    return Kind(read, {"enum": list(words)})


def one_or_more(item: Kind, most: int) -> Kind:
    """One value or a list of them; canonically a list."""

    def read(value: object) -> list[Any]:
        if not isinstance(value, list | tuple):
            return [item.read(value)]
        if len(value) > most:
            raise ValueError(f"has {len(value):,} items; the limit is {most:,}")
        items: list[Any] = []
        problems: list[Problem] = []
        for index, each in enumerate(value):
            try:
                items.append(item.read(each))
            except ValueError as error:
                problems += problems_of(error, index)
        if problems:
            raise ValidationError(problems)
        return items

    return Kind(
        read, {"anyOf": [item.schema, {"type": "array", "items": item.schema, "maxItems": most}]}
    )


_FLAG_WORDS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _read_flag(value: object) -> bool:
    flag = _FLAG_WORDS.get(value.lower()) if isinstance(value, str) else value
    if not isinstance(flag, bool):
        raise ValueError(f"expected true or false, got {show(value)}")
    return flag


FLAG = Kind(_read_flag, {"type": "boolean"})
NAME = text(500)
