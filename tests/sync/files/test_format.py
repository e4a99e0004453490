from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from celery_mongo_beat.sync.file_keys import FILE_SCHEDULE_KEYS
from celery_mongo_beat.sync.files import read_files, read_text
from celery_mongo_beat.sync.yaml_writer import dump_document
from tests.sync.files.support import EVERY_KEY


def keys_of(text, name="a"):
    return read_text(text, "f.yaml", None).schedules[name].definition.keys()


def test_the_sample_with_every_key_has_every_key():
    declared = read_files([str(EVERY_KEY)], "UTC").schedules
    keys = {key for each in declared.values() for key in each.definition.keys()}  # noqa: SIM118
    keys.update(*declared["mixed"].definition.keys()["triggers"].values())
    assert keys | {"renamed_from"} == set(FILE_SCHEDULE_KEYS)
    assert declared["nightly"].renamed_from == ("daily",)
    assert declared["nightly"].place == f"{EVERY_KEY}:23"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        *((text, text) for text in ("NO", "on", "12:30", "010", "2027-03-04", "1_000", "=")),
        ("'5'", "5"),
        ("!!str 5", "5"),
        ("-5", -5),
        ("0x10", 16),
        ("1e3", 1000.0),
        ("True", True),
        ("~", None),
        ("{1: x, on: y}", {"1": "x", "on": "y"}),
        ("{'<<': 1}", {"<<": 1}),
        ("!!timestamp 2027-03-04", date(2027, 3, 4)),
        ("!!binary /w==", b"\xff"),
        ("{__type__: money, __value__: 5}", {"__type__": "money", "__value__": 5}),
    ],
)
def test_what_an_argument_becomes(written, value):
    [read] = keys_of(f"schedules:\n  a:\n    task: t\n    args:\n      - {written}")["args"]
    assert (read, type(read)) == (value, type(value))


def test_own_keys_outrank_merged_ones_and_earlier_merges_later_ones():
    text = """
    x-one: &one {task: one, priority: 1}
    x-two: &two {task: two, priority: 2, group: two}
    schedules:
      a: {priority: 3, <<: [*one, *two]}
    """
    assert keys_of(text) == {"task": "one", "group": "two", "priority": 3}


@pytest.mark.parametrize(
    ("defaults", "own", "expected"),
    [
        ("every: 1h, weekdays: mon", "", {"every": "1h", "weekdays": ["mon"]}),
        ("every: 1h, weekdays: mon", "every: 2h", {"every": "2h", "weekdays": ["mon"]}),
        ("every: 1h, weekdays: mon", "cron: 0 9 * * *", {"cron": "0 9 * * *"}),
        ("every: 1h", "triggers: {x: {every: 2h}}", {"triggers": {"x": {"every": "2h"}}}),
        ("every: 1h, weekdays: mon", "every: null", {}),
        ("dialect: celery", "every: 1h", {"every": "1h"}),
        ("kwargs: {a: 1, b: 1}", "kwargs: {b: 2}", {"kwargs": {"a": 1, "b": 2}}),
        ("args: [1, 2]", "args: [3]", {"args": [3]}),
    ],
)
def test_defaults(defaults, own, expected):
    text = f"defaults: {{task: t, {defaults}}}\nschedules: {{a: {{{own}}}}}"
    assert keys_of(text) == {"task": "t", **expected}


def test_the_nearest_zone_wins():
    schedules = "schedules: {a: {task: t}, b: {task: t, timezone: Asia/Tokyo}}"

    def zones(top):
        declared = read_text(top + schedules, "f.yaml", "UTC").schedules.values()
        return [each.definition.keys()["timezone"] for each in declared]

    assert zones("") == ["UTC", "Asia/Tokyo"]
    assert zones("timezone: Europe/Oslo\n") == ["Europe/Oslo", "Asia/Tokyo"]


_VALUES = st.recursive(
    st.one_of(
        st.text(),
        st.text("01:.-_ eExXoybn<#"),
        st.integers(),
        st.floats(allow_nan=False),
        st.sampled_from([None, True, "NO", "on", "~", "Null", "1h30m", "2027-03-04", "k" * 1500]),
    ),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("k" * 1500), inner),
    max_leaves=8,
)


@given(_VALUES)
def test_what_is_written_reads_the_same_here_and_in_yaml_1_1(value):
    document = {"schedules": {"a": {"task": "t", "kwargs": {"cron": value}}}}
    text = dump_document(document)
    assert keys_of(text) == document["schedules"]["a"]
    assert yaml.safe_load(text) == document


def test_celerys_extra_types_survive():
    moment = datetime(2027, 3, 4, 5, 6, 7, 8, UTC)
    args = [Decimal("1.50"), UUID(int=7), moment, moment.date(), time(9), b"text", b"\xff"]
    assert keys_of(dump_document({"schedules": {"a": {"task": "t", "args": args}}}))["args"] == args


@pytest.mark.parametrize("line_break", ["\n", "\r", "\x85", "\u2028"])
def test_a_note_cannot_leave_its_comment(line_break):
    text = dump_document({"schedules": {}}, [f"hello{line_break}timezone: UTC"])
    assert yaml.safe_load(text) == {"schedules": {}}
