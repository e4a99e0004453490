"""Short ways to write instants, and strategies for awkward ones."""

from datetime import UTC, datetime, timedelta

from hypothesis import strategies as st

# A change of the clocks in each zone, as the day in UTC on which it happens.
CLOCK_CHANGES = {
    "Europe/Berlin": ["2027-03-28", "2027-10-31"],
    "Europe/Dublin": ["2027-03-28", "2027-10-31"],  # Its winter time is the "saving".
    "America/New_York": ["2027-03-14", "2027-11-07"],
    "Australia/Lord_Howe": ["2027-04-03", "2027-10-02"],  # By half an hour.
    "Pacific/Chatham": ["2027-04-03", "2027-09-25"],  # At a quarter to the hour.
    "America/Havana": ["2027-03-14", "2027-11-07"],  # Midnight is skipped, and repeated.
    "America/Sao_Paulo": ["2018-02-18", "2018-11-04"],  # Back into the day before.
    "America/Nuuk": ["2027-03-28", "2027-10-31"],  # The day's last hour is skipped.
    "Antarctica/Troll": ["2027-03-28", "2027-10-31"],  # By two hours.
    "Pacific/Apia": ["2011-12-30"],  # A whole day is skipped.
    "Asia/Kathmandu": ["1985-12-31"],
    "UTC": ["2028-02-29"],
}


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def utcs(*texts):
    return [utc(text) for text in texts]


def slots(source, after, count, *anchor):
    """Up to `count` slots of a trigger or a timeline."""
    found = []
    while len(found) < count and (after := source.next_after(after, *anchor)):
        found.append(after)
    return found


@st.composite
def near_a_clock_change(draw):
    """A zone, and an instant within a day or so of a change in it."""
    zone = draw(st.sampled_from(list(CLOCK_CHANGES)))
    day = utc(draw(st.sampled_from(CLOCK_CHANGES[zone])))
    minutes = draw(st.integers(-24 * 4, 24 * 4)) * 15
    return zone, day + timedelta(minutes=minutes, milliseconds=draw(st.sampled_from([0, 1, -1])))
