import sys
from datetime import timedelta

import pytest

from celery_mongo_beat.model import public_holidays
from celery_mongo_beat.model.calendars import CALENDAR_KEYS, build_calendar
from celery_mongo_beat.model.timeline import Timeline
from celery_mongo_beat.model.when import Cron
from tests.model.times import slots, utc, utcs


def calendar(**raw):
    return build_calendar(CALENDAR_KEYS.read(raw))


def every_second(*calendars, zone="UTC"):
    return Timeline(Cron("* * * * * ?", zone), calendars=calendars)


@pytest.mark.parametrize(
    ("raw", "inside", "reopens"),
    [
        ({"dates": ["2027-12-24", "25 Dec 2027"]}, "12-24", "12-26"),
        ({"days_of_year": "1-6"}, "01-06", "01-07"),
        ({"days_of_month": [-1, 1]}, "02-28", "03-02"),
        ({"weekdays": "sat-sun"}, "01-09", "01-11"),
        ({"between": "22:00-06:00"}, "01-04 22:00", "01-05 06:00"),
        ({"between": ["09:00-12:00", "11:00-13:00"]}, "01-04 09:00", "01-04 13:00"),
        ({"cron": "0-29 9 * * MON"}, "01-04 09:00", "01-04 09:30"),
        ({"cron": "0-9 0 9 * * ?"}, "01-04 09:00", "01-04 09:00:10"),
        ({"cron": "* * * * * ? 2027", "weekdays": "sat"}, "01-01", "2028-01-02"),
        ({"holidays": "de-by"}, "01-06", "01-07"),
        ({"holidays": "NO"}, "05-06", "05-07"),
        ({"holidays": "NYSE"}, "11-25", "11-26"),
        ({"weekdays": "sun", "timezone": "Asia/Tokyo"}, "01-09 15:00", "01-10 15:00"),
    ],
)
def test_an_exclusion_starts_and_ends_to_the_second(raw, inside, reopens):
    start = utc(f"2027-{inside}")
    before = start - timedelta(seconds=2)
    last_open, first_open = slots(every_second(calendar(**raw)), before, 2)
    assert before < last_open < start
    assert first_open == utc(reopens if reopens.startswith("2028") else f"2027-{reopens}")


def test_a_calendar_without_a_zone_is_read_in_the_trigger_s():
    timeline = every_second(calendar(weekdays="sun"), zone="Europe/Berlin")
    assert timeline.next_after(utc("2027-03-27 23:00")) == utc("2027-03-28 22:00")


def test_both_passes_of_a_repeated_time_are_excluded():
    timeline = Timeline(
        Cron("*/30 * * * *", "Europe/Berlin"), calendars=(calendar(between="02:30-04:00"),)
    )
    expected = utcs("2027-10-31 00:00", "2027-10-31 01:00", "2027-10-31 03:00")
    assert slots(timeline, utc("2027-10-30 23:45"), 3) == expected


def test_calendars_stack():
    timeline = every_second(calendar(weekdays="sat-sun"), calendar(holidays="DE"))
    assert timeline.next_after(utc("2027-03-26")) == utc("2027-03-30")


def test_calendars_that_leave_nothing_end_the_search():
    timeline = every_second(calendar(weekdays="sat-sun"), calendar(weekdays="mon-fri"))
    assert timeline.next_after(utc("2027-01-01")) is None


@pytest.mark.parametrize(
    ("raw", "says"),
    [
        ({"timezone": "UTC", "dates": []}, "excludes nothing"),
        ({"weekdays": "mon-sun"}, "excludes everything"),
        ({"between": ["06:00-18:00", "18:00-06:00"]}, "excludes everything"),
        ({"cron": "* * * * 1-5", "weekdays": "sat,sun"}, "excludes everything"),
        ({"days_of_year": "02-30"}, "a month and a day"),
        ({"days_of_month": 0}, "from 1 to 31"),
        ({"dates": "2027-12-24 09:00"}, "without a time"),
        ({"cron": "61 * * * *"}, "cron: .*minute"),
        ({"holidays": "Narnia"}, "unknown country or market"),
        ({"holidays": "DE-XX"}, "it has .*BY"),
    ],
)
def test_faults_are_named(raw, says):
    with pytest.raises(ValueError, match=says):
        calendar(**raw)


def test_a_missing_extra_is_named(monkeypatch):
    public_holidays._places.cache_clear()
    monkeypatch.setitem(sys.modules, "holidays", None)
    with pytest.raises(ValueError, match=r"celery-mongo-beat\[holidays\]"):
        calendar(holidays="DE")


def test_equal_calendars_are_one_object_with_one_description():
    first = calendar(weekdays="sat-sun", holidays="DE", description="Days off")
    assert first is calendar(holidays=["de"], weekdays=["sun", "sat"])
    assert first.describe() == "Excludes every Saturday and Sunday; the holidays of DE"
