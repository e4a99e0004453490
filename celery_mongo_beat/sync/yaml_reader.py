"""YAML as plain data that knows its lines. No tag can make an object of the file's choosing."""

import base64
from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple

import yaml
from yaml import AliasEvent, MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from celery_mongo_beat.errors import Problem, ValidationError, printable, show, suggestion
from celery_mongo_beat.model import codec
from celery_mongo_beat.sync.yaml_scalars import read_plain

DEEPEST = codec.DEEPEST + 10

# Only its parser is used. PyYAML's wheels all have libyaml, but a build from source may not.
_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_STANDARD = "tag:yaml.org,2002:"
_SCALAR_TAGS: dict[str, Callable[[str], Any]] = {
    "!": str,
    _STANDARD + "str": str,
    _STANDARD + "int": int,
    _STANDARD + "float": float,
    _STANDARD + "bool": lambda text: {"true": True, "false": False}[text.lower()],
    _STANDARD + "null": lambda _: None,
    _STANDARD + "binary": base64.b64decode,
    _STANDARD + "timestamp": lambda t: (date if len(t) <= 10 else datetime).fromisoformat(t),
}
_HINTS = {
    "scanning an alias": 'put a value that starts with * in quotes, as in "*/5 * * * *"',
    "cannot start any token": "indent with spaces, not tabs, and quote a value that starts with @",
    "tab character": "indent with spaces, not tabs",
    "mapping values": "check the indentation and the space after colons; quote text with ': '",
    "nesting depth": "it is nested too deeply",
    "expected key": "check the indentation and the quotes",
    "expected ':'": "write a colon and a space after each key",
}


class Map(dict[str, Any]):
    __slots__ = ("lines",)
    lines: dict[str, int]


class Items(list[Any]):
    __slots__ = ("lines",)
    lines: dict[int, int]


class Document(NamedTuple):
    value: Any
    problems: list[Problem]  # those that did not stop the reading
    blanks: list[tuple[str | int, ...]]  # the keys with nothing after them, not even `null`
    room: int  # how many more characters and items it may grow by, through repetition


def load(data: bytes, name: str) -> Document:
    """Raises ValidationError if the text is not YAML, or is beyond the limits."""
    builder = _Builder(name, room=min(5_000_000 + 100 * len(data), 300_000_000))
    try:
        value = builder.document(_Parser(data).get_event)
    except yaml.MarkedYAMLError as error:
        raise builder.fatal(*_explained(error)) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise builder.fatal(f"{error.reason}; save the file as UTF-8 text", line) from None
    return Document(value, builder.problems, builder.blanks, builder.room - builder.size)


def line_of(value: Any, path: tuple[str | int, ...]) -> tuple[int, int]:
    """The line of the last key in `path` that is written, and how many of its keys are."""
    line = 1
    for found, key in enumerate(path):
        if isinstance(value, Items) and isinstance(key, str):  # triggers as a list
            names = [each.get("name") if isinstance(each, Map) else None for each in value]
            key = names.index(key) if key in names else key
        if key not in getattr(value, "lines", ()):
            return line, found
        line, value = value.lines[key], value[key]
    return line, len(path)


def _explained(error: yaml.MarkedYAMLError) -> tuple[str, int]:
    mark, start = error.problem_mark, error.context_mark
    words = " ".join(filter(None, (error.problem, error.context)))
    hint = next((f"; {hint}" for sign, hint in _HINTS.items() if sign in words), "")
    if start and mark and start.line != mark.line:
        words += f" that starts on line {start.line + 1}"
    return f"not valid YAML: {printable(words)}{hint}", mark.line + 1 if mark else 1


class _Builder:
    """Works on the parser's events, so it stops at a limit before the rest is even scanned."""

    def __init__(self, name: str, room: int) -> None:
        self.name = name
        self.room = room
        self.size = 0  # in characters and items, with every alias spelt out
        self.problems: list[Problem] = []
        self.blanks: list[tuple[str | int, ...]] = []
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._path: list[str | int] = []

    def document(self, next_event: Callable[[], Any]) -> Any:
        self._next = next_event
        value = None
        while (event := next_event()) is not None:
            if isinstance(event, yaml.DocumentStartEvent):
                another = self._value(first := next_event())
                if value is not None and another is not None:
                    message = "a second YAML document starts here; give it a file of its own"
                    raise self.fatal(message, first.start_mark.line + 1)
                value = value if another is None else another
        return value

    def fatal(self, message: str, line: int) -> ValidationError:
        return ValidationError([*self.problems, Problem((), message, f"{self.name}:{line}")])

    def _report(self, message: str, event: Any) -> None:
        place = f"{self.name}:{event.start_mark.line + 1}"
        self.problems.append(Problem(tuple(self._path), message, place))

    def _value(self, event: Any) -> Any:
        kind, before = type(event), self.size
        if kind is ScalarEvent:
            text = event.value
            self.size += len(text) + 1
            value = self._tagged(event) if event.tag else text if event.style else read_plain(text)
        elif kind is AliasEvent:
            return self._alias(event)
        else:
            if len(self._path) > DEEPEST:
                message = f"is nested too deeply; the limit is {DEEPEST} levels"
                raise self.fatal(message, event.start_mark.line + 1)
            if event.tag and event.tag not in (_STANDARD + "map", _STANDARD + "seq"):
                self._refuse_tag(event)
            self.size += 1
            value = self._map(event) if kind is MappingStartEvent else self._items()
        if event.anchor:
            self._anchors[event.anchor] = value, self.size - before
        return value

    def _items(self) -> Items:
        items = Items()
        items.lines = {}
        while type(event := self._next()) is not SequenceEndEvent:
            items.lines[len(items)] = event.start_mark.line + 1
            self._path.append(len(items))
            items.append(self._value(event))
            self._path.pop()
        return items

    def _map(self, start: Any) -> Any:
        keys = Map()
        keys.lines = {}
        lines = keys.lines
        merged: list[Map] = []
        next_event, path = self._next, self._path
        while type(event := next_event()) is not MappingEndEvent:
            key = self._key(event)
            path.append(key)
            value = self._value(written := next_event())
            if value is None and getattr(written, "value", None) == "":
                self._blank(key, event)
            if key == "<<" and not getattr(event, "style", None):
                merged += self._to_merge(value, event)
            elif key in keys:
                self._report(f"is given twice; the first is on line {lines[key]}", event)
            else:
                keys[key], lines[key] = value, event.start_mark.line + 1
            path.pop()
        for other in merged:
            for key in other:
                if key not in keys:
                    keys[key], lines[key] = other[key], other.lines[key]
        return self._typed(keys, start) if "__type__" in keys and len(keys) == 2 else keys

    def _blank(self, key: str, event: Any) -> None:
        self.blanks.append(tuple(self._path))
        if ":" in key and not getattr(event, "style", None):  # {id:42} is one key to YAML
            self._report("has no value; write a space after the colon", event)

    def _key(self, event: Any) -> str:
        """Always text, as in JSON."""
        if type(event) is ScalarEvent and not (event.anchor or event.tag):
            text: str = event.value
            self.size += len(text)
            return text
        key = self._value(event)
        if isinstance(key, Map | Items):
            message = "a key must be text; fill in any {{ template }}, or put it in quotes"
            raise self.fatal(message, event.start_mark.line + 1)
        return str(getattr(event, "value", key))

    def _to_merge(self, value: Any, event: Any) -> list[Map]:
        others = value if isinstance(value, Items) else [value]
        if all(isinstance(other, Map) for other in others):
            return others
        self._report(f"expected keys with values, or a list of them, got {show(value)}", event)
        return []

    def _alias(self, event: Any) -> Any:
        line = event.start_mark.line + 1
        if event.anchor not in self._anchors:
            hint = suggestion(event.anchor, self._anchors)
            raise self.fatal(f"no anchor named {show(event.anchor)} ends above this{hint}", line)
        value, size = self._anchors[event.anchor]
        self.size += size
        if self.size > self.room:
            raise self.fatal(f"aliases expand to over {self.room:,} characters and items", line)
        return value

    def _tagged(self, event: Any) -> Any:
        if event.tag not in _SCALAR_TAGS:
            self._refuse_tag(event)
            return event.value
        try:
            return _SCALAR_TAGS[event.tag](event.value)
        except (ValueError, KeyError):
            self._report(f"{show(event.value)} is not a valid {_short(event.tag)}", event)
            return event.value

    def _refuse_tag(self, event: Any) -> None:
        self._report(f"the tag {show(_short(event.tag))} is not allowed; write plain data", event)

    def _typed(self, keys: Map, event: Any) -> Any:
        """A Decimal, UUID or the like, spelt as in Celery's JSON."""
        try:
            codec.check_storable(keys)
            return codec.decode(codec.encode(keys))
        except Exception as error:  # Each type's decoder has errors of its own.
            if error.args[:1] != ("Unsupported type",):  # It may be one that only the app knows.
                self._report(f"{show(keys.get('__value__'))} does not fit its __type__", event)
            return keys


def _short(tag: str) -> str:
    return tag.replace(_STANDARD, "!!")
