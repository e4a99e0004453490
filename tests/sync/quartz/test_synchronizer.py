import pytest

from tests.sync.quartz.samples import BAKERY_XML, BAKERY_YAML


def test_triggers_take_the_synchronizers_defaults(convert):
    assert convert(BAKERY_YAML).schedules["north.mix"]["triggers"] == {
        "early": {
            "cron": ["0 0 3 * * MON-SAT", "0 30 5 ? * SUN"],
            "timezone": "Europe/Berlin",
            "priority": 8,
            "kwargs": {"kilos": 20},
        },
        "noon": {"cron": "0 0 12 * * ?", "timezone": "UTC", "misfire": "skip"},
    }


def test_dependencies_become_then(convert):
    assert convert(BAKERY_YAML).schedules["north.mix"]["then"] == [
        {"run": "north.shape", "delay": "1h30m"},
        {
            "run": "south.mix",
            "on": "always",
            "not_before": "06:15",
            "timezone": "Europe/Paris",
            "priority": 2,
            "kwargs": {"rinse": True},
        },
    ]


@pytest.mark.parametrize(("written", "zone"), [("06:15:00Z", "UTC"), ("06:15+02", "UTC+02:00")])
def test_not_before_with_an_offset(convert, written, zone):
    text = BAKERY_YAML.replace("06:15 Europe/Paris", written)
    link = convert(text).schedules["north.mix"]["then"][1]
    assert (link["not_before"], link["timezone"]) == ("06:15", zone)


def test_a_dependency_may_name_a_job_of_an_xml_file(convert):
    text = BAKERY_YAML.replace("child-job-name: shape", "child-job-name: bake")
    assert convert(text, BAKERY_XML).schedules["north.mix"]["then"][0]["run"] == "north.bake"


def test_a_cycle_is_broken_at_its_last_link(convert):
    back = "        dependencies: [{child-job-group: north, child-job-name: mix}]\n"
    converted = convert(BAKERY_YAML + back)
    assert "then" not in converted.schedules["south.mix"]
    assert len(converted.schedules["north.mix"]["then"]) == 2
    assert "closes the cycle" in converted.notes


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("schedule:", "options: {groups-to-delete: [old]}\nschedule:", "groups-to-delete ['old']"),
        ("priority: 8", "prority: 8", "jobs1:15: 'prority' is left out: unknown key; did you mean"),
        (
            "name: shape\n            sec",
            "name: fold\n            sec",
            "there is no job north.fold",
        ),
        ("06:15 Europe/Paris", "dawn", "not-before: expected HH:MM"),
        ("priority: 8", "priority: high", "trigger north.early is left out: priority"),
    ],
)
def test_what_is_left_out_is_noted(convert, old, new, note):
    converted = convert(BAKERY_YAML.replace(old, new))
    assert note in converted.notes
    assert len(converted.schedules) == 3
