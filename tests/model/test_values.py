from datetime import UTC, date, datetime, time, timedelta, timezone
from zoneinfo import ZoneInfo

import pytest

from celery_mongo_beat.model import values
from celery_mongo_beat.model.days import TIME_RANGE, WEEKDAYS
from celery_mongo_beat.model.values import DURATION, DURATION_OR_ZERO, MOMENT, TIME_OF_DAY, ZONE
from tests.model.times import utc


@pytest.mark.parametrize(
    ("kind", "raw", "canon"),
    [
        (DURATION, 90, "1m30s"),
        (DURATION, " 0.2 ", "200ms"),
        (DURATION, 1 / 3, "333ms"),
        (DURATION, timedelta(hours=36), "1d12h"),
        (DURATION, "1 Hour and 30 minutes", "1h30m"),
        (DURATION, "2 weeks", "14d"),
        (DURATION_OR_ZERO, 0, "0s"),
        (MOMENT, date(2027, 3, 4), "2027-03-04"),
        (MOMENT, datetime(2027, 3, 4, 9, 0, 0, 123456, UTC), "2027-03-04T09:00:00.123+00:00"),
        (MOMENT, "2027-03-04 09:30", "2027-03-04T09:30:00"),
        (MOMENT, "20270304T093000Z", "2027-03-04T09:30:00+00:00"),
        (MOMENT, "2027/3/4 9:30 UTC", "2027-03-04T09:30:00+00:00"),
        (MOMENT, "March 4th, 2027 at 9pm Asia/Tokyo", "2027-03-04T21:00:00+09:00"),
        (MOMENT, "24.12.2027", "2027-12-24"),
        (MOMENT, "12/24/2027", "2027-12-24"),
        (TIME_OF_DAY, "6:00", "06:00"),
        (TIME_OF_DAY, "12:30 am", "00:30"),
        (TIME_OF_DAY, time(17, 30, 15), "17:30:15"),
        (ZONE, "europe/BERLIN", "Europe/Berlin"),
        (ZONE, ZoneInfo("Asia/Tokyo"), "Asia/Tokyo"),
        (ZONE, UTC, "UTC"),
        (ZONE, timezone(timedelta(hours=-3, minutes=-30), "NST"), "UTC-03:30"),
        (ZONE, "+2", "UTC+02:00"),
        (WEEKDAYS, "Fri-Mon", ["mon", "fri", "sat", "sun"]),
        (WEEKDAYS, ["sunday", "tue, wed"], ["tue", "wed", "sun"]),
        (TIME_RANGE, "9am to 5pm", "09:00-17:00"),
        (TIME_RANGE, ["18:00", "24:00"], "18:00-24:00"),
    ],
)
def test_spellings_have_one_canonical_value(kind, raw, canon):
    assert kind.read(raw) == canon
    assert kind.read(canon) == canon


@pytest.mark.parametrize(
    ("kind", "raw", "says"),
    [
        (DURATION, 0, "1ms or more"),
        (DURATION, -5, "got -5"),
        (DURATION, float("nan"), "NaN"),
        (DURATION, True, "such as 90s"),
        (DURATION, "1 month", "no fixed length"),
        (DURATION, "5M", "ambiguous"),
        (DURATION, "1h30", "such as 90s"),
        (DURATION, "999999 days", "100 years"),
        (MOMENT, "03/04/2027", "2027-04-03 or 2027-03-04"),
        (MOMENT, "2027-02-30", "day"),
        (MOMENT, "2027-03-04 09:00 CST", "'CST' is ambiguous"),
        (MOMENT, "tomorrow", "such as '2027-03-04'"),
        (MOMENT, 1800000000, "such as '2027-03-04'"),
        (MOMENT, "0001-01-01", "from 1900"),
        (TIME_OF_DAY, "24:00", "time of day"),
        (TIME_OF_DAY, 750, "time of day"),
        (ZONE, "Europe/Berln", "did you mean 'Europe/Berlin'"),
        (ZONE, "new york", "did you mean 'America/New_York'"),
        (ZONE, "../zoneinfo/UTC", "unknown time zone"),
        (ZONE, "localtime", "unknown time zone"),
        (WEEKDAYS, 1, "name the weekday"),
        (WEEKDAYS, "mon-fry", "'fry'"),
        (WEEKDAYS, [], "at least one"),
        (TIME_RANGE, "09:00-09:00", "ends when it starts"),
    ],
)
def test_bad_values_are_refused_with_the_cause(kind, raw, says):
    with pytest.raises(ValueError, match=says):
        kind.read(raw)


@pytest.mark.parametrize(
    ("canon", "instant"),
    [
        ("2027-07-01", "2027-06-30 22:00"),
        ("2027-07-01T09:00:00+09:00", "2027-07-01 00:00"),
        ("2027-03-28T02:30:00", "2027-03-28 01:30"),
        ("2027-10-31T02:30:00", "2027-10-31 00:30"),
    ],
)
def test_a_moment_without_an_offset_is_read_in_the_zone(canon, instant):
    assert values.moment(canon, "Europe/Berlin") == utc(instant)
