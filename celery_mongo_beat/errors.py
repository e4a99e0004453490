"""Every error that the package raises, and the wording they share."""

import re
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


class MongoBeatError(Exception):
    """The base of all our errors."""


class SettingsError(MongoBeatError):
    """A `mongo_beat_*` setting is missing, misspelt or wrong."""


class StoreError(MongoBeatError):
    """MongoDB could not be reached, or refused the operation."""


class NotFoundError(MongoBeatError, LookupError):
    """No schedule or calendar of this app has that name."""


class ConflictError(MongoBeatError):
    """The name is taken, belongs to another source, or is still in use."""


@dataclass(frozen=True)
class Problem:
    """One fault in a definition: the keys that lead to it, and what would be right."""

    path: tuple[str | int, ...]
    message: str
    place: str = ""  # "file:line", when the value came from a file

    def __str__(self) -> str:
        keys = ".".join(printable(str(key)) for key in self.path)
        return ": ".join(part for part in (self.place, keys, self.message) if part)


class ValidationError(MongoBeatError, ValueError):
    """Bad input. `problems` lists every fault that was found."""

    def __init__(self, problems: str | Iterable[Problem]) -> None:
        self.problems = [Problem((), problems)] if isinstance(problems, str) else list(problems)
        super().__init__(self.problems)

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


def problems_of(error: ValueError, *path: str | int) -> list[Problem]:
    """The faults in `error`, placed under `path`."""
    if isinstance(error, ValidationError):
        return [replace(problem, path=(*path, *problem.path)) for problem in error.problems]
    return [Problem(path, str(error))]


def invalid(message: str, *path: str | int) -> ValidationError:
    return ValidationError([Problem(path, message)])


def show(value: object) -> str:
    """A user's value, quoted, escaped and short enough for a message."""
    return _brief.repr(value)


def printable(text: str) -> str:
    """`text` with control characters escaped: it cannot forge a line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def without_passwords(text: str) -> str:
    """For another library's error, which may quote a URL."""
    return re.sub(r"(://[^:/@\s]*:)\S*@", r"\1**@", text)


def brief(error: BaseException) -> str:
    """An error as it is stored and logged: one short line."""
    text = str(error) if isinstance(error, MongoBeatError) else f"{type(error).__name__}: {error}"
    return without_passwords(printable(text[:2000]))[:500]


def suggestion(word: object, choices: Iterable[str]) -> str:
    """'; did you mean ...?' for the nearest choice, or nothing."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(word)[:100].lower(), by_lower, n=1)
    return f"; did you mean {by_lower[near[0]]!r}?" if near else ""
