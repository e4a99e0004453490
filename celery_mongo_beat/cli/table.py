"""Tables with one line for a row. They fit a terminal, and are never cut when piped."""

import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from unicodedata import combining, east_asian_width

from celery_mongo_beat.cli.output import say
from celery_mongo_beat.errors import printable

_GAP = "  "
_EMPTY = "-"
_WIDEST_PADDING = 60  # One long cell must not push every row apart.
_NARROWEST = 8


class Column(NamedTuple):
    title: str
    rank: int = 0  # On a narrow terminal the highest is left out first, and 0 never.
    least: int | None = None  # It may be cut to this width.
    optional: bool = False  # Left out if it is empty in every row.


def print_table(columns: Sequence[Column], rows: Iterable[Sequence[str]]) -> None:
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else None
    say(*table_lines(columns, rows, room))


def print_facts(facts: Iterable[tuple[str, str]], indent: str = "") -> None:
    """Labels with their values, less those that have none."""
    shown = [(label, value) for label, value in facts if value]
    width = max((len(label) for label, _ in shown), default=0)
    say(*(f"{indent}{label:{width}}{_GAP}{value}" for label, value in shown))


def table_lines(
    columns: Sequence[Column], rows: Iterable[Sequence[str]], room: int | None
) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = {
        index: max(len(column.title), *(width_of(row[index]) for row in cells), 0)
        for index, column in enumerate(columns)
        if not column.optional or any(row[index] for row in cells)
    }
    if room is None:
        widths = {index: min(width, _WIDEST_PADDING) for index, width in widths.items()}
    else:
        widths = _fitted(columns, widths, room)
    return [
        _GAP.join(
            _padded(_cut(row[index] or _EMPTY, width) if room else row[index] or _EMPTY, width)
            for index, width in widths.items()
        ).rstrip()
        for row in [[column.title for column in columns], *cells]
    ]


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _fitted(columns: Sequence[Column], wanted: dict[int, int], room: int) -> dict[int, int]:
    widths = {index: min(width, columns[index].least or width) for index, width in wanted.items()}

    def spare() -> int:
        return room - sum(widths.values()) - len(_GAP) * (len(widths) - 1)

    for index in sorted(widths, key=lambda index: -columns[index].rank):
        if spare() < 0 and columns[index].rank:
            del widths[index]
    while spare() < 0 and widths[widest := max(widths, key=widths.__getitem__)] > _NARROWEST:
        widths[widest] -= 1
    for index in sorted(widths, key=lambda index: columns[index].rank):
        widths[index] = min(wanted[index], widths[index] + max(0, spare()))
    return widths


def _cut(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    text = text[:width]
    while width_of(text) >= width:
        text = text[:-1]
    return text + "…"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))
