"""One file's schedules and calendars, with every fault placed on its line."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from celery_mongo_beat.errors import Problem, ValidationError, problems_of, show, suggestion
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.calendars import CALENDAR_KEYS, build_calendar
from celery_mongo_beat.model.definition import define
from celery_mongo_beat.model.keys import NAME, Keys
from celery_mongo_beat.sync.builtin_tasks import KeyPath, builtin_problems
from celery_mongo_beat.sync.declarations import Declarations, Declared, DeclaredCalendar
from celery_mongo_beat.sync.file_keys import (
    DEFAULT_KEYS,
    EXTENSION,
    FILE_KEYS,
    FILE_SCHEDULE_KEYS,
    RENAMED_FROM,
    TRIGGER_KINDS,
    with_defaults,
)
from celery_mongo_beat.sync.file_patterns import LARGEST_FILE
from celery_mongo_beat.sync.yaml_reader import Map, line_of, load

_NO_SCHEDULES = "to declare none, write `schedules: {}`"
_MOST_PROBLEMS = 1000


class FileReader:
    """Adds files to `declarations`, and their faults to `problems`."""

    def __init__(self, timezone: str | None, allow_tasks: Collection[str]) -> None:
        self.declarations = Declarations()
        self.problems: list[Problem] = []
        self._timezone = timezone
        self._allow_tasks = allow_tasks
        self._places: dict[tuple[str, str], str] = {}

    def add(self, data: bytes, name: str, source: str) -> None:
        self._name, self._source = name, source
        self._found: list[Problem] = []
        try:
            if len(data) > LARGEST_FILE:
                limit = f"{LARGEST_FILE // 2**20} MiB"
                raise ValidationError([Problem((), f"is over {limit}; split it", name)])
            self._top, self._found, blanks, room = load(data, name)
            self._report(filter(None, map(_blank_trigger, blanks)))
            self._read_top(room)
        except ValidationError as error:
            self._found += error.problems
        self.problems += in_order(dict.fromkeys(self._found))
        self.declarations.sources.add(source)
        self.declarations.locators[source] = _locator(data, name)

    def names(self, section: str) -> set[str]:
        """Of all schedules or calendars, also the faulty ones."""
        return {name for where, name in self._places if where == section}

    def _read_top(self, room: int) -> None:
        top = self._top
        if top is None or not isinstance(top, Map):
            got = "is empty" if top is None else f"expected the key `schedules`, got {show(top)}"
            self._report([Problem((), f"{got}; {_NO_SCHEDULES}")])
            return
        ours = {key: value for key, value in top.items() if not key.startswith(EXTENSION)}
        written = ours.get("defaults")
        if isinstance(written, Map):
            del ours["defaults"]
        keys = self._sound_keys(FILE_KEYS.read, ours)
        if "schedules" not in top and keys.get("calendars"):
            self.declarations.calendars_only.add(self._source)
        elif top.get("schedules") is None:
            missing = "is empty" if "schedules" in top else "is missing"
            self._report([Problem(("schedules",), f"{missing}; {_NO_SCHEDULES}")])
        defaults = {}
        if isinstance(written, Map):
            defaults = self._sound_keys(DEFAULT_KEYS.read, written, "defaults")
        if len(codec.encode(defaults)) * len(keys.get("schedules", ())) > room:
            self._report([Problem(("defaults",), "are too large to copy into every schedule")])
            return
        self._task_is_faulty = isinstance(written, Map) and "task" in written.keys() - defaults
        zone = keys.get("timezone", self._timezone)
        self._each("calendars", keys, self._calendar)
        self._each("schedules", keys, partial(self._schedule, defaults, zone))

    def _sound_keys(self, read: Callable[[Any], Keys], raw: Keys, *path: str) -> Keys:
        """Reports the faulty keys and goes on with the rest."""
        try:
            return read(raw)
        except ValidationError as error:
            self._report(problems_of(error, *path))
            faulty = {problem.path[0] for problem in error.problems}
            return read({key: value for key, value in raw.items() if key not in faulty})

    def _each(self, section: str, keys: Keys, read: Callable[[str, Any, str], None]) -> None:
        for name, raw in keys.get(section, {}).items():
            place = f"{self._name}:{keys[section].lines[name]}"
            if (first := self._places.setdefault((section, name), place)) is not place:
                self._report([Problem((section, name), f"is given twice; the first is at {first}")])
            try:
                read(name, raw, place)
            except ValueError as error:
                self._report(problems_of(error, section, name))
            if len(self._found) >= _MOST_PROBLEMS:
                raise ValidationError([Problem((), "has too many faults to list", self._name)])

    def _calendar(self, name: str, raw: Any, place: str) -> None:
        keys = CALENDAR_KEYS.read(raw)
        build_calendar(keys)
        self.declarations.calendars[NAME.read(name)] = DeclaredCalendar(keys, self._source, place)

    def _schedule(self, defaults: Keys, zone: str | None, name: str, raw: Any, place: str) -> None:
        if not isinstance(raw, Map):
            raise ValueError(f"expected keys such as `task`, indented below it, got {show(raw)}")
        keys = with_defaults(raw, defaults) if defaults else dict(raw)
        problems: list[Problem] = []
        earlier: tuple[str, ...] = ()
        if (renamed_from := keys.pop("renamed_from", None)) is not None:
            try:
                earlier = tuple(RENAMED_FROM.kind.read(renamed_from))
            except ValueError as error:
                problems += problems_of(error, "renamed_from")
        try:
            definition = define(name, keys, zone)
            self.declarations.schedules[name] = Declared(definition, self._source, place, earlier)
        except ValidationError as error:
            problems += self._reworded(error.problems)
            if any(problem.path[:1] == ("options",) for problem in problems):
                del keys["options"]
        problems += builtin_problems(keys, self._allow_tasks)
        if problems:
            raise ValidationError(problems)

    def _reworded(self, problems: Iterable[Problem]) -> Iterable[Problem]:
        for problem in problems:
            path, message = problem.path[1:], problem.message
            if len(path) == 1 and message.startswith("unknown key"):
                hint = suggestion(path[0], FILE_SCHEDULE_KEYS)
                message = f"unknown key{hint}" if hint else message
            elif message.startswith("expected text") and message[-1].isdigit():
                message += "; put it in quotes"
            elif re.fullmatch(r"expected degrees .*, got '-?[0-9.]+'", message):
                message += "; write it without quotes or leading zeros"
            if not (path == ("task",) and message == "is required" and self._task_is_faulty):
                yield Problem(path, message)

    def _report(self, problems: Iterable[Problem]) -> None:
        self._found += [
            replace(each, place=f"{self._name}:{_line_in(self._top, each.path)}")
            for each in problems
        ]


def _blank_trigger(path: KeyPath) -> Problem | None:
    """Left by an unset template variable, say. The schedule would silently never run."""
    if len(path) == 3 and path[0] == "schedules" and path[2] in TRIGGER_KINDS:
        return Problem(path, "has no value; give one, or write null for no trigger")
    return None


def _line_in(top: Any, path: KeyPath) -> int:
    line, found = line_of(top, path)
    if path[:1] == ("schedules",) and 2 <= found < len(path):
        in_defaults, found_there = line_of(top, ("defaults", *path[2:]))
        if found_there >= found:
            return in_defaults
    return line


def _locator(data: bytes, name: str) -> Callable[[KeyPath], str]:
    """Parses again when first asked: a beat would otherwise keep the whole tree in memory."""
    top = cache(lambda: load(data, name).value)
    return lambda path: f"{name}:{_line_in(top(), ('schedules', *path))}"


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """By file, then by line."""

    def position(problem: Problem) -> tuple[str, float]:
        file, _, line = problem.place.rpartition(":")
        return (file, int(line)) if line.isdecimal() else (problem.place, math.inf)

    return sorted(problems, key=position)
