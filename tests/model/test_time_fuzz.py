"""Whatever a parser is given, it answers with a sound value or a ValueError."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from celery_mongo_beat.model import values
from celery_mongo_beat.model.calendars import CALENDAR_KEYS
from celery_mongo_beat.model.when import WHEN_KEYS, Cron, RRule, build_when
from tests.model.times import utc

NOW = utc("2027-03-28")
KINDS = {
    **{name: key.kind for name, key in WHEN_KEYS.items()},
    **{f"calendar {name}": key.kind for name, key in CALENDAR_KEYS.items()},
    **{name: getattr(values, name) for name in ("DURATION", "MOMENT", "TIME_OF_DAY", "ZONE")},
}


def joined(words, by="", most=5):
    return st.lists(st.sampled_from(words), min_size=1, max_size=most).map(by.join)


def assert_refused_or_sound(make):
    try:
        when = make()
    except ValueError as error:
        message = str(error)
    else:
        slot = when.next_after(NOW)
        assert slot is None or slot > NOW
        assert build_when(when.keys(), "Europe/Berlin") == when
        message = when.describe()
    assert 0 < len(message) < 2000


CRON_FIELD = st.sampled_from(["*", "*", "*", "1", "?"]) | joined(
    [*"*?/-,#LW0157²", "31", "MON", "FEB", "2030"], most=3
)


@settings(max_examples=400)
@given(st.lists(CRON_FIELD, min_size=5, max_size=7), st.sampled_from([None, "quartz", "celery"]))
def test_cron(fields, dialect):
    assert_refused_or_sound(lambda: Cron(" ".join(fields), "Europe/Berlin", dialect))


@settings(max_examples=100)
@given(
    st.sampled_from(["", "DTSTART:19000101 ", "DTSTART:99991231T000000Z ", "EXDATE:20270329 "]),
    st.sampled_from(["YEARLY", "MONTHLY", "WEEKLY", "DAILY", "HOURLY", "SECONDLY", "OFTEN"]),
    joined(
        [
            *("INTERVAL=1000000", "INTERVAL=61", "COUNT=3", "UNTIL=99991231", "WKST=SU", "=", ""),
            *("BYDAY=53MO", "BYDAY=-5SU", "BYDAY=FR", "BYWEEKNO=-53", "BYYEARDAY=-366"),
            *("BYMONTH=2", "BYMONTHDAY=31", "BYSETPOS=-2", "BYHOUR=2", "BYSECOND=60"),
        ],
        ";",
        3,
    ),
)
def test_rrule(first_line, freq, parts):
    assert_refused_or_sound(lambda: RRule(f"{first_line}FREQ={freq};{parts}", "Europe/Berlin"))


SCALARS = st.one_of(
    joined([*"0159.-+:/ TZ", "2027-03-04", "12", "ms", "h", "days", "month", "May", "pm", "UTC"]),
    st.text(max_size=8),
    st.floats(),
    st.integers(),
    st.booleans(),
    st.datetimes(timezones=st.none() | st.timezones()),
    st.timedeltas(),
)


@settings(max_examples=300)
@given(SCALARS | st.lists(SCALARS, max_size=2))
def test_any_value_is_refused_or_reads_back_the_same(raw):
    for name, kind in KINDS.items():
        if name.lower().endswith("zone") and len(str(raw)) > 4:
            continue  # The search for a suggestion is slow, and adds nothing here.
        try:
            canon = kind.read(raw)
        except ValueError:
            continue
        assert kind.read(canon) == canon, name


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("raw", ["1 " * 500_000, ["1"] * 100_000], ids=["text", "list"])
def test_oversized_input_is_refused_in_few_words(name, raw):
    with pytest.raises(ValueError, match=r"^.{1,300}$"):
        KINDS[name].read(raw)
