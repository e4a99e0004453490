from datetime import timedelta

import pytest

from celery_mongo_beat.model.when import Every, Window
from tests.model.times import slots, utc, utcs

BERLIN = "Europe/Berlin"


def test_the_anchor_is_the_first_slot():
    monday = utc("2027-01-11 08:00")
    assert slots(Every("7 days"), utc("2027-01-01"), 2, monday) == [monday, utc("2027-01-18 08:00")]


def test_without_an_anchor_it_counts_from_the_moment():
    assert Every(1 / 3).next_after(utc("2027-01-01")) == utc("2027-01-01 00:00:00.333")


def test_a_late_question_gets_an_answer_on_the_grid():
    anchor = utc("2027-01-01 00:00:07")
    assert Every("1m").next_after(utc("2031-05-05 10:00:30"), anchor) == utc("2031-05-05 10:01:07")


@pytest.mark.parametrize(
    ("every", "hour"), [("1 day", "07"), ("24h", "08"), (timedelta(days=1), "08"), (86400, "08")]
)
def test_only_calendar_days_keep_the_local_time(every, hour):
    assert Every(every, BERLIN).next_after(utc("2027-03-27 08:00")) == utc(f"2027-03-28 {hour}:00")


def test_a_skipped_time_moves_for_that_day_only():
    anchor = utc("2027-03-27 01:30")
    expected = utcs("2027-03-28 01:30", "2027-03-29 00:30")
    assert slots(Every("1 day", BERLIN), anchor, 2, anchor) == expected


@pytest.mark.parametrize(
    ("every", "anchor", "expected"),
    [
        ("1 month", "2027-01-31", ["2027-02-28", "2027-03-31", "2027-04-30"]),
        ("2 years", "2028-02-29", ["2030-02-28", "2032-02-29"]),
    ],
)
def test_month_ends_clamp_from_the_anchor(every, anchor, expected):
    assert slots(Every(every), utc(anchor), len(expected), utc(anchor)) == utcs(*expected)


@pytest.mark.parametrize(
    ("window", "after", "expected"),
    [
        (
            Window("4h", between="09:00-17:00", weekdays="mon-fri"),
            "01-08 10:00",
            ["01-08 13:00", "01-08 17:00", "01-11 09:00"],
        ),
        (
            Window("3h", between="22:00-02:00", weekdays="fri"),
            "01-08 23:00",
            ["01-09 01:00", "01-15 22:00"],
        ),
        (
            Window("25m", BERLIN, between="03:00-02:45"),
            "03-28 00:50",
            ["03-28 00:55", "03-28 01:00", "03-28 01:25"],
        ),
        (Window("12h", weekdays="sat"), "01-08 00:00", ["01-09 00:00", "01-09 12:00", "01-16"]),
        (Window("1 day", BERLIN, weekdays="sun"), "10-30 00:00", ["10-30 22:00", "11-06 23:00"]),
        (
            Window("1h", BERLIN, between="02:00-03:00"),
            "10-30 12:00",
            ["10-31 00:00", "10-31 01:00", "10-31 02:00", "11-01 01:00"],
        ),
    ],
)
def test_windows(window, after, expected):
    found = slots(window, utc(f"2027-{after}"), len(expected))
    assert found == [utc(f"2027-{each}") for each in expected]
