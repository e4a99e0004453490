from datetime import UTC, datetime

import pytest

from celery_mongo_beat import Schedules
from tests.sync.quartz.samples import BAKERY_XML, element, job, trigger, xml

START = "2090-01-31T09:00:00+00:00"
NOON = "0 0 12 * * ?"


def test_jobs_and_triggers_keep_their_fields(convert):
    schedules = convert(BAKERY_XML).schedules
    assert list(schedules) == ["north.bake", "south.bake", "sweep"]
    assert schedules["north.bake"] == {
        "task": "com.bakery.jobs.bake_job",
        "description": "Brötchen & rye\nweekdays: Before the shop opens",
        "group": "north",
        "kwargs": {"loaves": "40", "country": "NO"},
        "recover": True,
        "triggers": {
            "weekdays": {
                "cron": "0 30 4 ? * 2-6",
                "timezone": "Europe/Berlin",
                "start_at": "2090-01-01T00:00:00+00:00",
                "misfire": "skip",
                "priority": 9,
                "kwargs": {"loaves": "80"},
            }
        },
    }


def test_the_result_syncs_and_runs_at_quartzs_times(convert, mongo_url):
    schedules = Schedules.connect(mongo_url, app_name="bakery")
    schedules.sync(convert(BAKERY_XML, timezone="Europe/Berlin").path)
    # Weekday 2 is Monday, and 86,400,000 ms stays 24 hours when the clocks change on 26 March.
    assert schedules.upcoming("north.bake", 1) == [datetime(2090, 1, 2, 3, 30, tzinfo=UTC)]
    assert schedules.upcoming("south.bake", 3)[-1] == datetime(2090, 3, 27, 5, tzinfo=UTC)
    assert schedules.upcoming("sweep") == []


@pytest.mark.parametrize(
    ("kind", "children", "expected"),
    [
        ("simple", {"start_time": START}, {"at": START}),
        ("simple", {"start_time": START, "repeat_count": 0, "repeat_interval": 0}, {"at": START}),
        ("simple", {"start_time_seconds_in_future": 90}, {"every": "90s", "max_runs": 1}),
        ("simple", {}, {"every": "1s", "max_runs": 1}),
        (
            "simple",
            {"repeat_count": 4, "repeat_interval": 1500},
            {"every": "1s500ms", "max_runs": 5},
        ),
        (
            "simple",
            {"repeat_count": -1, "repeat_interval": 60000},
            {"every": "1m", "misfire": "skip"},
        ),
        (
            "calendar-interval",
            {"start_time": START, "repeat_interval": 5, "repeat_interval_unit": "MONTH"},
            {"every": "5 months", "start_at": START},
        ),
        (
            "date-interval",
            {"repeat_interval": 2, "repeat_interval_unit": "Day"},
            {"every": "2 days"},
        ),
        (
            "cron",
            {"cron_expression": f"\n {NOON} \n", "priority": 0},
            {"cron": NOON, "priority": 0},
        ),
    ],
)
def test_trigger_kinds(convert, kind, children, expected):
    schedules = convert(xml(job(), trigger(kind, **children))).schedules
    assert schedules["bake"]["triggers"] == {"t": expected}


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("MISFIRE_INSTRUCTION_SMART_POLICY", None),
        ("MISFIRE_INSTRUCTION_FIRE_NOW", None),
        ("MISFIRE_INSTRUCTION_IGNORE_MISFIRE_POLICY", "all"),
        ("MISFIRE_INSTRUCTION_RESCHEDULE_NEXT_WITH_EXISTING_COUNT", "skip"),
        ("RescheduleNextWithRemainingCount", "skip"),
        ("RescheduleNowWithExistingRepeatCount", None),
        ("IgnoreMisfirePolicy", "all"),
    ],
)
def test_misfire_instructions(convert, instruction, expected):
    simple = trigger("simple", repeat_count=3, repeat_interval=500, misfire_instruction=instruction)
    converted = convert(xml(job(), simple))
    assert converted.schedules["bake"]["triggers"]["t"].get("misfire") == expected
    assert "unknown" not in converted.notes


@pytest.mark.parametrize(
    ("written", "zone"),
    [
        ("W. Europe Standard Time", "Europe/Berlin"),
        ("PST", "America/Los_Angeles"),
        ("GMT+8", "UTC+08:00"),
    ],
)
def test_windows_and_java_zone_names(convert, written, zone):
    converted = convert(xml(job(), trigger("cron", cron_expression=NOON, time_zone=written)))
    assert converted.schedules["bake"]["triggers"]["t"]["timezone"] == zone


def test_a_start_without_an_offset_is_on_the_hosts_clock(convert):
    cron = trigger(
        "cron", cron_expression=NOON, time_zone="Asia/Tokyo", start_time="2090-01-01T08:00:00"
    )
    keys = convert(xml(job(), cron), timezone="Europe/Berlin").schedules["bake"]["triggers"]["t"]
    assert keys["start_at"] == "2090-01-01T08:00:00+01:00"


@pytest.mark.parametrize("name", ["Bakery.Jobs.Oven+Heat, Bakery", "Bakery.Jobs.Oven+Heat", "Heat"])
def test_classes_map_to_tasks_by_full_or_short_name(convert, name):
    dotnet = element("job", name="heat", job_type="Bakery.Jobs.Oven+Heat, Bakery", durable="true")
    converted = convert(xml(dotnet), task_map={name: "ovens.heat"})
    assert (converted.schedules, converted.notes) == ({"heat": {"task": "ovens.heat"}}, "")


def test_a_mapping_that_fits_no_class_is_reported(convert):
    notes = convert(xml(job()), task_map={"BakJob": "bake"}).notes
    assert "no job has the class 'BakJob'; did you mean 'BakeJob'?" in notes


def test_names_that_would_meet_stay_apart(convert):
    triggers = [trigger("cron", job_name="a.b", group=g, cron_expression=NOON) for g in "xy"]
    schedules = convert(xml(job("a.b"), job("b", group="a"), *triggers)).schedules
    assert list(schedules) == ["a.b", "a.b-2"]
    assert list(schedules["a.b"]["triggers"]) == ["t", "t-2"]


def test_a_trigger_finds_its_job_in_another_file(convert):
    converted = convert(xml(trigger("cron", cron_expression=NOON)), xml(job(group="north")))
    assert converted.schedules["north.bake"]["triggers"] == {"t": {"cron": NOON}}
    assert "job bake is taken to be north.bake" in converted.notes


def test_a_job_with_too_many_triggers_is_split(convert):
    triggers = [trigger("cron", f"t{n}", cron_expression=NOON) for n in range(130)]
    schedules = convert(xml(job(), *triggers)).schedules
    assert {name: len(keys["triggers"]) for name, keys in schedules.items()} == {
        "bake": 100,
        "bake-2": 30,
    }


@pytest.mark.parametrize(
    ("part", "note"),
    [
        (trigger("cron", cron_expression="${cron}"), "trigger t is left out: cron: cannot read"),
        (trigger("cron", cron_expression="0 0 0 30 2 ?"), "never occurs"),
        (trigger("cron", cron_expression=NOON, time_zone="Berlin"), "did you mean 'Europe/Berlin'"),
        (trigger("cron", job_name="fry", cron_expression=NOON), "there is no job fry"),
        (trigger("cron"), "<cron-expression> is missing"),
        (trigger("simple", repeat_count="many"), "expected a whole number, got 'many'"),
        (trigger("simple", repeat_count=-1, repeat_interval=1), "10ms or more"),
        (trigger("simple", repeat_count=-7, repeat_interval=1000), "max_runs"),
        (trigger("lunar"), "<lunar> is left out"),
        (element("job", name="fry"), "<job-class> is missing"),
        (job("chain", job_class="celery.Chain"), "job chain is left out"),
    ],
)
def test_a_bad_part_is_left_out_with_its_line(convert, part, note):
    converted = convert(xml(job(), part))
    assert converted.schedules == {"bake": {"task": "bakery.bake_job"}}
    assert any("jobs1:3: " in line and note in line for line in converted.notes.splitlines())


@pytest.mark.parametrize(
    ("children", "note"),
    [
        ({"calendar_name": "holidays"}, "the calendar 'holidays' is defined in code"),
        ({"start_time_seconds_in_future": 30}, "does not wait the 30 seconds"),
        ({"end_time": "2001-01-01T00:00:00Z"}, "lies in the past"),
        ({"misfire_instruction": "Panic"}, "unknown misfire instruction 'Panic'"),
        ({"colour": "red"}, "<colour> is left out"),
    ],
)
def test_what_cannot_be_carried_over_is_noted(convert, children, note):
    converted = convert(xml(job(), trigger("cron", cron_expression=NOON, **children)))
    assert converted.schedules["bake"]["triggers"]["t"]["cron"] == NOON
    assert note in converted.notes


def test_a_file_without_jobs_says_so(convert):
    converted = convert("<job-scheduling-data version='2.0'/>")
    assert converted.schedules == {}
    assert "is empty" in converted.notes


@pytest.mark.parametrize(
    "data",
    [
        BAKERY_XML.replace("\n", "\r\n").encode("utf-8-sig"),
        BAKERY_XML.replace("UTF-8", "UTF-16").encode("utf-16"),
        BAKERY_XML.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        "\n\n" + BAKERY_XML,
    ],
    ids=["windows", "utf-16", "latin-1", "blank-lines"],
)
def test_other_ways_to_save_it(convert, data):
    assert convert(data).schedules == convert(BAKERY_XML).schedules
