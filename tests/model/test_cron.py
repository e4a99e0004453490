import json
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from cronsim import CronSim
from hypothesis import given, settings
from hypothesis import strategies as st

from celery_mongo_beat.model.values import resolve_local, wall_clock, zone_of
from celery_mongo_beat.model.when import Cron
from tests.model.times import near_a_clock_change, slots, utc, utcs

# Next times computed by Quartz 2.3.2, and expressions that it refuses.
VECTORS = Path(__file__).parents[1] / "data" / "quartz-cron.jsonl"
ROWS = [json.loads(line) for line in VECTORS.read_text().splitlines()]
NEW_YEAR = utc("2027-01-01")


@pytest.mark.parametrize("dialect", ["quartz", None])
def test_next_times_are_those_of_quartz(dialect):
    for row in (row for row in ROWS if "next" in row):
        cron = Cron(row["expr"], timezone=row["tz"], dialect=dialect)
        assert slots(cron, utc(row["after"]), 6) == utcs(*row["next"]), row


@pytest.mark.parametrize("expression", [row["expr"] for row in ROWS if row.get("invalid")])
def test_what_quartz_refuses_is_refused(expression):
    with pytest.raises(ValueError, match=r"^cron: "):
        Cron(expression, dialect="quartz")


@pytest.mark.parametrize(
    ("expression", "dialect", "days"),
    [
        ("0 0 13 * FRI", None, ["01-08", "01-13", "01-15"]),
        ("0 0 13 * FRI", "celery", ["08-13"]),
        ("0 0 */2 * FRI", None, ["01-15", "01-29"]),
        ("0 0 * * 7", None, ["01-03", "01-10"]),
        ("0 0 * * SAT-MON", None, ["01-02", "01-03", "01-04", "01-09"]),
        ("0 0 1 JAN/3 *", None, ["04-01", "07-01"]),
        ("0 0 15,L * *", None, ["01-15", "01-31"]),
        ("0 0 * * 5L,1#2", None, ["01-11", "01-29"]),
        ("@Monthly", None, ["02-01", "03-01"]),
        ("0 0 0 L-1W * ?", None, ["01-29", "02-26", "03-30"]),
        ("0 0 0 1W MAY ?", None, ["05-03"]),
        ("0 0 0 31W JAN ?", None, ["01-29"]),
        ("0 0 0 * * MONDAY-TUESDAY", None, ["01-04", "01-05", "01-11"]),
        (["0 0 * * MON", "0 0 0 4,5 * ?"], None, ["01-04", "01-05", "01-11"]),
    ],
)
def test_days(expression, dialect, days):
    expected = [utc(f"2027-{day}") for day in days]
    assert slots(Cron(expression, dialect=dialect), NEW_YEAR, len(days)) == expected


def test_the_last_day_follows_the_month():
    expected = utcs("2028-02-29 18:00", "2028-03-31 18:00", "2028-04-30 18:00")
    assert slots(Cron("0 18 L * *"), utc("2028-02-01"), 3) == expected


def test_each_zone_has_its_own_eight_o_clock():
    after = utc("2027-07-01")
    assert Cron("0 8 * * *", "Asia/Tokyo").next_after(after) == utc("2027-07-01 23:00")
    assert Cron("0 8 * * *", "Europe/Lisbon").next_after(after) == utc("2027-07-01 07:00")


@pytest.mark.parametrize(
    ("expression", "after", "expected"),
    [
        ("0 9 * * *", "03-27 12:00", ["03-28 07:00"]),
        ("30 2 * * *", "03-27 12:00", ["03-28 01:30", "03-29 00:30"]),
        ("30 2 * * *", "03-28 01:10", ["03-28 01:30"]),
        ("30 2,3 * * *", "03-27 12:00", ["03-28 01:30", "03-29 00:30"]),
        ("30 2 * * *", "10-30 12:00", ["10-31 00:30", "11-01 01:30"]),
        ("30 2 * * *", "10-31 01:10", ["11-01 01:30"]),
        ("0 * * * *", "10-30 23:30", ["10-31 00:00", "10-31 01:00", "10-31 02:00"]),
        ("0 0 0-23 * * ?", "03-27 23:30", ["03-28 00:00", "03-28 01:00", "03-28 02:00"]),
    ],
)
def test_daylight_saving_in_berlin(expression, after, expected):
    found = slots(Cron(expression, "Europe/Berlin"), utc(f"2027-{after}"), len(expected))
    assert found == [utc(f"2027-{each}") for each in expected]


@settings(max_examples=300)
@given(
    near_a_clock_change(),
    st.sets(st.sampled_from([0, 15, 30, 45]), min_size=1),
    st.sets(st.sampled_from([0, 1, 2, 3, 4, 23]), min_size=1) | st.just(set(range(24))),
)
def test_clock_changes_follow_the_rule_as_it_is_worded(place, minutes, hours):
    zone, after = place
    tz, end = zone_of(zone), after + timedelta(days=2)
    origin = after.replace(minute=0, second=0, microsecond=0)
    grid = [origin + timedelta(minutes=15 * step) for step in range(-200, 400)]
    if len(hours) == 24:
        expected = {each for each in grid if wall_clock(each, tz).minute in minutes}
    else:
        matching = [each for each in grid if each.hour in hours and each.minute in minutes]
        expected = {resolve_local(each.replace(tzinfo=None), tz) for each in matching}
    expected = sorted(each for each in expected if after < each <= end)
    cron = Cron(f"{','.join(map(str, minutes))} {','.join(map(str, hours))} * * *", zone)
    *found, beyond = slots(cron, after, len(expected) + 1)
    assert found == expected
    assert beyond > end


@given(
    st.tuples(
        st.sampled_from(["*", "5", "*/20", "10-40/7", "50/3"]),
        st.sampled_from(["*", "0", "9-17", "*/5"]),
        st.sampled_from(["*", "1,15", "*/3", "L", "LW", "28-31"]),
        st.sampled_from(["*", "2", "JAN-JUN/2", "*/5"]),
        st.sampled_from(["*", "0", "7", "1-5", "*/2", "1/2", "5-7", "5L", "TUE#3"]),
    ).map(" ".join)
)
def test_unix_expressions_are_read_as_cronsim_reads_them(expression):
    reference = CronSim(expression, NEW_YEAR)
    assert slots(Cron(expression), NEW_YEAR, 5) == [next(reference) for _ in range(5)]


def test_six_fields_with_one_reading_are_stored_as_quartz():
    assert Cron("0 0 12 * * MON-FRI").keys() == {"cron": "0 0 12 ? * MON-FRI", "dialect": "quartz"}
    assert Cron("*/5 * * * * *") == Cron("*/5 * * * * ?")


@pytest.mark.parametrize(
    ("expression", "says"),
    [
        ("61 * * * *", "minute must be from 0 to 59, not '61'"),
        ("*/0 * * * *", "step of 0"),
        ("*/90 * * * *", "use `every`"),
        ("0 0 12 * * 1", "Sunday is 0 in Unix and 1 in Quartz"),
        ("0 0 12 15 * MON", "both a day of the month and a weekday"),
        ("0 0 0 L,15 * ?", "list of expressions"),
        ("0 0 0 1 1 ? 2030-2027", "end before they start"),
        ("@dayly", "did you mean '@daily'"),
        ("* * *", "got 3"),
        ([], "empty list"),
    ],
)
def test_faults_are_named(expression, says):
    with pytest.raises(ValueError, match=says):
        Cron(expression)


@pytest.mark.parametrize("expression", ["0 0 30 2 *", "0 0 0 L-30 2 ?", "0 0 0 1 1 ? 2020"])
def test_a_date_that_never_comes_has_no_next_time(expression):
    assert Cron(expression, "Europe/Berlin").next_after(NEW_YEAR) is None


def test_a_naive_moment_is_refused():
    with pytest.raises(ValueError, match="with a zone"):
        Cron("@daily").next_after(datetime(2027, 1, 1))
