from datetime import timedelta

import pytest

from celery_mongo_beat.model.calendars import build_calendar
from celery_mongo_beat.model.timeline import Span, Timeline
from celery_mongo_beat.model.when import Cron, Every, RRule, Solar, Window
from tests.model.times import slots, utc, utcs

NEW_YEAR = utc("2027-01-01")
WEEKEND = build_calendar({"weekdays": ["sat", "sun"]})
NIGHT = build_calendar({"between": ["18:00-06:00"]})
ODD_MINUTES = build_calendar({"cron": "1/2 * * * *"})


def test_start_at_is_not_itself_a_cron_slot():
    timeline = Timeline(Cron("0 16 * * *"), start_at=utc("2027-01-04 10:00"))
    assert timeline.next_after(NEW_YEAR) == utc("2027-01-04 16:00")


def test_both_bounds_are_inclusive():
    bounds = {"start_at": utc("2027-01-04 11:58"), "end_at": utc("2027-01-04 12:00")}
    expected = utcs("2027-01-04 11:58", "2027-01-04 11:59", "2027-01-04 12:00")
    for when in (Every("1m"), Cron("* * * * *")):
        timeline = Timeline(when, **bounds)
        assert slots(timeline, NEW_YEAR, 9) == expected
        assert timeline.span(expected[0], utc("2028-01-01")) == Span(expected[-1], 3, exact=True)


def test_an_outage_spans_the_slots_it_covered():
    span = Timeline(Cron("@hourly")).span(utc("2027-01-04 10:00"), utc("2027-01-04 12:10"))
    assert span == Span(utc("2027-01-04 12:00"), 3, exact=True)


def test_a_thousand_slots_are_counted_exactly():
    last = NEW_YEAR + timedelta(minutes=999)
    assert Timeline(Cron("* * * * *")).span(NEW_YEAR, last) == Span(last, 1000, exact=True)


def test_a_fixed_interval_is_always_counted_exactly():
    span = Timeline(Every(1), NEW_YEAR).span(NEW_YEAR, utc("2028-01-01 00:00:00.5"))
    assert span == Span(utc("2028-01-01"), 365 * 86_400 + 1, exact=True)


@pytest.mark.parametrize(
    ("when", "calendars", "last", "count"),
    [
        (Cron("* * * * * ?", "Europe/Berlin"), (), "12-31 23:59:59", 365 * 86_400),
        (Cron(["* * 0 1 * ?", "* * 0 1,2 * ?"]), (), "12-02 00:59:59", 24 * 3600),
        (RRule("FREQ=SECONDLY;INTERVAL=2;BYHOUR=0"), (), "12-31 00:59:58", 365 * 1800),
        (Window(1, between="00:00-00:59:59", weekdays="fri"), (), "12-31 00:59:59", 53 * 3600),
        (Every(1), (WEEKEND,), "12-31 23:59:59", 261 * 86_400),
        (Every(1), (WEEKEND, NIGHT), "12-31 17:59:59", 261 * 43_200),
        (Every(1), (ODD_MINUTES,), "12-31 23:58:59", 365 * 43_200),
    ],
)
def test_a_year_overdue_has_an_exact_last_slot_and_a_close_count(when, calendars, last, count):
    timeline = Timeline(when, NEW_YEAR, calendars=calendars)
    first = timeline.next_after(NEW_YEAR - timedelta(seconds=1))
    span = timeline.span(first, utc("2027-12-31 23:59:59.999"))
    assert span == Span(utc(f"2027-{last}"), pytest.approx(count, rel=0.01), exact=False)


@pytest.mark.parametrize("when", [Every("1 day"), Solar("solar_noon", 0, 0), Cron("0 12 * * *")])
def test_years_of_daily_slots_are_estimated_closely(when):
    timeline = Timeline(when, utc("2027-01-01 12:00"))
    span = timeline.span(timeline.next_after(NEW_YEAR), NEW_YEAR + timedelta(days=1100))
    assert span.count == pytest.approx(1100, abs=1)
