"""Celery's own schedules are the reference for the triggers made from them."""

from datetime import timedelta

import pytest
from celery import Celery
from celery.schedules import crontab, schedule, solar
from hypothesis import given
from hypothesis import strategies as st

from celery_mongo_beat.model.keys import Table
from celery_mongo_beat.model.when import WHEN_KEYS, Cron, build_when, when_keys_of
from celery_mongo_beat.model.when.solar import SOLAR
from tests.model.times import slots, utc

ZONE = "Asia/Kolkata"
APP = Celery(set_as_current=False)
APP.conf.timezone = ZONE
MOMENTS = st.integers(0, 400 * 86_400).map(lambda n: utc("2027-01-01") + timedelta(seconds=n))


def converted(celery_schedule):
    return build_when(Table(WHEN_KEYS).read(when_keys_of(celery_schedule)), ZONE)


def celery_next(celery_schedule, after):
    celery_schedule.nowfun = lambda: after
    return after + celery_schedule.remaining_estimate(after.astimezone(APP.timezone))


@given(
    st.tuples(
        st.sampled_from(["*", "*/15", "*/90", "7", "50-10/4", "0,1,2,30"]),
        st.sampled_from(["*", "22-3", "*/5", "9"]),
        st.sampled_from(["*", "13", "*/2", "25-5"]),
        st.sampled_from(["*", "2", "*/3", "nov-feb"]),
        st.sampled_from(["*", "fri", "sat-tue/2", "1-5", "0"]),
    ).map(" ".join),
    MOMENTS,
)
def test_crontab(expression, after):
    reference = crontab.from_string(expression)
    reference.app = APP
    ours = converted(reference).next_after(after)
    assert ours == Cron(expression, ZONE, "celery").next_after(after)
    assert ours == celery_next(reference, after)


def test_a_crontab_becomes_a_tidy_expression():
    keys = when_keys_of(crontab(minute=[0, 15, 30, 45], hour={9, 10, 11, 14}, day_of_week="mon"))
    assert keys == {"cron": "*/15 9-11,14 * * 1", "dialect": "celery"}


@given(st.sampled_from([10, 60, 90, 3600, 5400, 86_400, 129_600, 604_800]), MOMENTS)
def test_relative_intervals(seconds, made):
    reference = schedule(timedelta(seconds=seconds), relative=True, app=APP)
    ours = slots(converted(reference), made, 3, made)
    assert ours == [celery_next(reference, each) for each in (made, *ours[:2])]


@pytest.mark.parametrize("event", SOLAR.schema["properties"]["event"]["enum"])
@pytest.mark.parametrize("place", [(52.5, 13.4), (-36.8, 174.8), (21.3, -157.9), (78.2, 15.6)])
@pytest.mark.parametrize("day", ["2027-06-21", "2027-12-21"])
def test_solar_events_even_in_polar_night(event, place, day):
    reference = solar(event, *place, app=APP)
    ours = converted(reference).next_after(utc(day))
    assert abs(ours - celery_next(reference, utc(day))) < timedelta(seconds=1)


def test_numbers_and_timedeltas_are_fixed_intervals():
    assert converted(30.0).keys() == {"every": "30s"}
    assert converted(timedelta(days=1)).keys() == {"every": "24h"}


def test_schedules_with_code_of_their_own_are_not_converted():
    class Custom(crontab):
        pass

    for other in (Custom(), crontab(nowfun=lambda: None), "daily", True):
        assert when_keys_of(other) is None
