import sys

import pytest

from celery_mongo_beat.errors import ValidationError
from celery_mongo_beat.model.keys import Table
from celery_mongo_beat.model.when import WHEN_KEYS, At, Solar, build_when
from tests.model.times import slots, utc, utcs

SUNRISE = {"event": "sunrise", "latitude": 52.5, "longitude": 13.4}


def build(**raw):
    return build_when(Table(WHEN_KEYS).read(raw), "Europe/Berlin")


def test_other_keys_are_ignored_and_equal_triggers_are_one_object():
    assert build_when({"task": "a"}, "UTC") is None
    first, second = (build_when({"cron": "@daily", "task": task}, "UTC") for task in "ab")
    assert first is second


@pytest.mark.parametrize(
    ("raw", "key", "says"),
    [
        ({"every": 5, "cron": "@daily"}, "cron", "one of every and cron"),
        ({"cron": "@daily", "between": "09:00-17:00"}, "between", "only with every"),
        ({"dialect": "unix"}, "dialect", "only with cron"),
        ({"cron": "@daily", "dialect": "quartz"}, "cron", "got 5"),
        ({"every": 0}, "every", "10ms or more"),
        ({"every": "1.5 months"}, "every", "whole months"),
        ({"every": "2 days", "weekdays": "mon"}, "every", "a day or less"),
        ({"every": 60, "weekdays": "mon", "relative": True}, "relative", "cannot go with"),
        ({"solar": SUNRISE | {"latitude": 91}}, "solar", "from -90 to 90"),
    ],
)
def test_faults_are_placed_under_their_key(raw, key, says):
    with pytest.raises(ValidationError, match=says) as caught:
        build(**raw)
    assert caught.value.problems[0].path[0] == key


@pytest.mark.parametrize(
    ("raw", "words"),
    [
        ({"every": "1h30m"}, "Every 90 minutes"),
        ({"every": "1 month"}, "Every month"),
        ({"every": "1h", "relative": True}, "Every hour, at the start of the hour"),
        (
            {"every": "15m", "between": "9:00-17:00", "weekdays": "sat-sun"},
            "Every 15 minutes from 09:00 to 17:00 on Saturday and Sunday",
        ),
        ({"cron": "0 0 9 ? * 2"}, "At 09:00, only on Monday"),
        ({"cron": "0 9 * april thursday"}, "At 09:00, only on Thursday, only in April"),
        ({"cron": "0 9 1 * 1"}, "At 09:00, on day 1 of the month; also at 09:00, only on Monday"),
        ({"at": "2027-03-04 09:30"}, "Once, at 2027-03-04 09:30:00"),
        (
            {"rrule": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9;BYMINUTE=0;COUNT=3"},
            "Every month, on the last Friday, at 09:00, 3 times",
        ),
        (
            {"solar": SUNRISE | {"event": "dusk_civil"}},
            "At civil dusk, latitude 52.5, longitude 13.4",
        ),
    ],
)
def test_descriptions(raw, words):
    assert build(**raw).describe().removesuffix(" (Europe/Berlin)") == words


def test_a_list_of_moments_fires_in_order_and_once_each():
    at = At(["2027-03-05", "2027-03-04 09:00", "2027-03-04T08:00Z"], "Europe/Berlin")
    assert at.one_off
    assert slots(at, utc("2027-01-01"), 9) == utcs("2027-03-04 08:00", "2027-03-04 23:00")


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ephem", None)
    with pytest.raises(ValueError, match=r"celery-mongo-beat\[solar\]"):
        Solar(**SUNRISE)
