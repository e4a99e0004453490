from datetime import timedelta

import pytest

from celery_mongo_beat.cli.table import Column, table_lines, width_of
from celery_mongo_beat.cli.words import length

COLUMNS = [
    Column("NAME", least=10),
    Column("STATE"),
    Column("WHEN", rank=1, least=10),
    Column("TASK", rank=2),
    Column("NOTE", optional=True),
]
ROWS = [
    ["nightly-report", "active", "At 02:30, Monday through Friday", "reports.build", ""],
    ["毎日のレポート", "paused", "", "t", ""],
]


def test_piped_rows_are_whole_and_aligned():
    assert table_lines(COLUMNS, ROWS, None) == [
        "NAME            STATE   WHEN                             TASK",
        "nightly-report  active  At 02:30, Monday through Friday  reports.build",
        "毎日のレポート  paused  -                                t",
    ]


def test_a_narrow_terminal_loses_the_least_useful_first():
    assert table_lines(COLUMNS, ROWS, 40)[1] == "nightly-report  active  At 02:30, Monda…"


@pytest.mark.parametrize("room", range(16, 80, 3))
def test_no_line_is_wider_than_the_terminal(room):
    assert max(map(width_of, table_lines(COLUMNS, ROWS, room))) <= room


def test_one_long_cell_does_not_widen_the_other_rows():
    *_, short, long = table_lines(COLUMNS[:2], [["a", "active"], ["x" * 500, "active"]], None)
    assert len(short) < 80
    assert long == "x" * 500 + "  active"


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(-1, "0ms"), (0.25, "250ms"), (2.5, "2.5s"), (90, "1m30s"), (5399, "1h30m"), (86_399, "1d")],
)
def test_lengths(seconds, text):
    assert length(timedelta(seconds=seconds)) == text
