from datetime import UTC, datetime, timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr
from hypothesis import given, settings
from hypothesis import strategies as st

from celery_mongo_beat.model.when import RRule
from tests.model.times import slots, utc, utcs

NEW_YEAR = utc("2027-01-01")
DAY_PARTS = {
    "YEARLY": [
        "BYWEEKNO=1,20,-1;BYDAY=MO",
        "BYYEARDAY=100,-1",
        "BYDAY=20MO",
        "BYMONTH=6;BYDAY=2FR",
    ],
    "MONTHLY": ["BYDAY=-1FR,2TU", "BYMONTHDAY=-1,15", "BYDAY=MO,TU,WE;BYSETPOS=2,-1"],
    "WEEKLY": ["BYDAY=TU,SU", "BYDAY=TU,SU;WKST=SU", "BYMONTH=1,12"],
    "DAILY": ["BYDAY=MO,FR", "BYMONTHDAY=1,2,3", "BYSETPOS=-1"],
    "HOURLY": ["BYDAY=SA", "BYSETPOS=1"],
    "MINUTELY": ["BYDAY=MO,TH"],
    "SECONDLY": [],
}


@st.composite
def rules(draw):
    freq = draw(st.sampled_from(list(DAY_PARTS)))
    parts = [
        f"FREQ={freq}",
        draw(st.sampled_from(["", "INTERVAL=7", "INTERVAL=13"]))
        if freq != "DAILY"
        else "INTERVAL=3",
        draw(st.sampled_from(["", *DAY_PARTS[freq]])),
        draw(st.sampled_from(["", "BYHOUR=0,17", "BYMINUTE=5,45", "BYSECOND=0,30"])),
        draw(st.sampled_from(["", "COUNT=9", "UNTIL=20290101T000000"])),
    ]
    return ";".join(filter(None, parts))


@settings(max_examples=200)
@given(rules(), st.datetimes(datetime(2026, 1, 1), datetime(2028, 1, 1)), st.integers(0, 8))
def test_occurrences_are_those_of_dateutil(rule, start, skipped):
    # Steps of 7 can miss a weekday for ever, and dateutil would search to the year 9999.
    rule = rule.replace("INTERVAL=7", "INTERVAL=11") if "BYDAY" in rule else rule
    written = f"DTSTART:{start:%Y%m%dT%H%M%S}\nRRULE:{rule}"
    expected = [each.replace(tzinfo=UTC) for each in islice(rrulestr(written), 12)]
    after = [utc("2025-01-01"), *expected][min(skipped, len(expected))]
    assert slots(RRule(written), after, 12 - skipped) == expected[skipped:]


def test_every_second_friday_three_times():
    made = utc("2027-01-04 10:17:23.456")
    rule = RRule("FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=9;COUNT=3")
    assert rule.anchored
    assert slots(rule, made, 9, made) == utcs("2027-01-08 09", "2027-01-22 09", "2027-02-05 09")


def test_a_far_past_start_needs_no_walk():
    rule = RRule("DTSTART:19700101T000000Z RRULE:FREQ=SECONDLY;INTERVAL=7")
    assert not rule.anchored
    assert rule.next_after(NEW_YEAR).timestamp() == (NEW_YEAR.timestamp() // 7 + 1) * 7


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
        "FREQ=DAILY;INTERVAL=7;BYDAY=MO",
        "FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6",
        "FREQ=DAILY;UNTIL=20200101",
    ],
)
def test_a_rule_that_never_occurs_has_no_next_time(rule):
    assert RRule(rule).next_after(NEW_YEAR) is None


def test_dates_are_taken_out_and_added():
    rule = RRule("""
        DTSTART;TZID=Europe/Berlin:20270326T023000
        RRULE:FREQ=DAILY;UNTIL=20270330
        EXDATE:20270327T013000Z
        EXDATE;VALUE=DATE:20270329
        RDATE:20270601T120000
    """)
    expected = ["03-26 01:30", "03-28 01:30", "03-30 00:30", "06-01 10:00"]
    assert slots(rule, NEW_YEAR, 9) == [utc(f"2027-{each}") for each in expected]


def test_plain_and_numbered_weekdays_add_up():
    expected = utcs("2027-01-04", "2027-01-08", "2027-01-11")
    assert slots(RRule("FREQ=MONTHLY;BYDAY=MO,2FR"), NEW_YEAR, 3, NEW_YEAR) == expected


def test_a_week_that_spans_two_years_is_one_set():
    rule = RRule("DTSTART:20261221 RRULE:FREQ=WEEKLY;BYDAY=MO,FR;BYSETPOS=2")
    assert rule.next_after(NEW_YEAR - timedelta(days=5)) == NEW_YEAR


@pytest.mark.parametrize(
    ("rule", "says"),
    [
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL must be from 1"),
        ("FREQ=DAILY;BYHOURS=9", "did you mean 'BYHOUR'"),
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", "not both"),
        ("FREQ=WEEKLY;BYDAY=2MO", "needs FREQ=MONTHLY"),
        ("FREQ=MONTHLY;BYDAY=9MO", "at most 5"),
        ("BYDAY=MO", "needs FREQ"),
        ("FREQ=DAILY FREQ=WEEKLY", "one rule"),
        ("DTSTART:20270230 FREQ=DAILY", "20270230"),
        ("DTSTART;TZID=Mars:20270101T000000 FREQ=DAILY", "unknown time zone"),
    ],
)
def test_faults_are_named(rule, says):
    with pytest.raises(ValueError, match=says):
        RRule(rule)
