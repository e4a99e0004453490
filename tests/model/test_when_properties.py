"""What holds for every kind of trigger, in every zone."""

import json
from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from celery_mongo_beat.model.calendars import build_calendar
from celery_mongo_beat.model.keys import Table
from celery_mongo_beat.model.timeline import Span, Timeline
from celery_mongo_beat.model.values import MILLISECOND
from celery_mongo_beat.model.when import WHEN_KEYS, build_when
from tests.model.times import near_a_clock_change, slots

TABLE = Table(WHEN_KEYS)
INTERVALS = st.sampled_from([0.01, 1 / 3, "7m", "90m", "24h", "36h", "1 day", "2 weeks", "1 month"])
KEYS = st.one_of(
    st.fixed_dictionaries({"every": INTERVALS, "relative": st.booleans()}),
    st.fixed_dictionaries(
        {
            "every": st.sampled_from(["25m", "1h", "1 day"]),
            "between": st.sampled_from(
                ["00:00-24:00", "02:30-03:00", "23:00-02:15", "03:00-02:45"]
            ),
        },
        optional={"weekdays": st.sampled_from(["sun", "fri-sat"])},
    ),
    st.sampled_from(
        [
            *({"cron": each} for each in ("@daily", "*/20 * * * *", "10,40 0-3,23 * * *")),
            {"cron": ["30 2 * * *", "0 15 3 * * ?", "0 0 * * * SUN"]},
            {"cron": "0 0 1-7 * sun", "dialect": "celery"},
            {"at": ["2027-03-28 02:30", "2027-10-31 02:30", "2027-10-31T01:30Z", "2031-01-01"]},
            {"rrule": "FREQ=MINUTELY;INTERVAL=25"},
            {"rrule": "FREQ=DAILY;BYHOUR=0,2,3;BYMINUTE=15,45;COUNT=10"},
            {"rrule": "DTSTART:19800101T023000 RRULE:FREQ=WEEKLY;BYDAY=SA,SU"},
            {"solar": {"event": "sunset", "latitude": 64.1, "longitude": -21.9}},
            {"solar": {"event": "solar_noon", "latitude": -17, "longitude": 180}},
        ]
    ),
)
CALENDARS = st.lists(
    st.sampled_from(
        [{"weekdays": ["sun"]}, {"between": ["02:15-02:45"]}, {"cron": "0-9 * 30 * *"}]
    ),
    max_size=2,
).map(lambda each: tuple(map(build_calendar, each)))


@settings(max_examples=400)
@given(KEYS, near_a_clock_change())
def test_slots_rise_and_do_not_depend_on_when_one_asks(raw, place):
    zone, anchor = place
    when = build_when(TABLE.read(raw), zone)
    found = slots(when, anchor, 15, anchor)
    assert found
    for previous, slot in zip([anchor, *found], found, strict=False):
        assert slot > previous
        assert slot.tzinfo is UTC
        assert slot.microsecond % 1000 == 0
        for moment in (previous + (slot - previous) / 2, slot - MILLISECOND):
            assert when.next_after(moment.astimezone(when.tz), anchor) == slot


@given(KEYS, near_a_clock_change())
def test_keys_read_back_equal(raw, place):
    when = build_when(TABLE.read(raw), place[0])
    stored = json.loads(json.dumps(when.keys()))
    assert TABLE.read(stored) == stored
    again = build_when(stored, when.timezone)
    assert (again, hash(again), again.describe()) == (when, hash(when), when.describe())


@settings(max_examples=150)
@given(KEYS, near_a_clock_change(), CALENDARS, st.integers(1, 30))
def test_span_agrees_with_stepping(raw, place, calendars, count):
    zone, anchor = place
    timeline = Timeline(build_when(TABLE.read(raw), zone), anchor, calendars=calendars)
    found = slots(timeline, anchor, count + 1)
    for number in range(max(1, len(found) - 1), len(found)):
        for until in (found[number - 1], found[number] - MILLISECOND):
            assert timeline.span(found[0], until) == Span(found[number - 1], number, exact=True)


@settings(max_examples=15)
@given(KEYS.filter(lambda raw: "solar" not in raw), near_a_clock_change(), CALENDARS)
def test_a_long_span_ends_on_the_slot_that_stepping_finds(raw, place, calendars):
    zone, anchor = place
    timeline = Timeline(build_when(TABLE.read(raw), zone), anchor, calendars=calendars)
    if found := slots(timeline, anchor, 1500):
        span = timeline.span(found[0], found[-1] + MILLISECOND)
        assert span.last == found[-1]
        assert abs(span.count - len(found)) <= len(found) // 20


@given(KEYS, st.sampled_from(["UTC", "Pacific/Kiritimati"]), st.integers(0, 800))
def test_the_end_of_time_is_not_an_error(raw, zone, days):
    moment = datetime.max.replace(tzinfo=UTC) - timedelta(days=days)
    slot = build_when(TABLE.read(raw), zone).next_after(moment)
    assert slot is None or slot > moment
