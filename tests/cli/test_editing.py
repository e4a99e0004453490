import shlex

import pytest

from celery_mongo_beat.model.calendars import CALENDAR_KEYS
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS

ADD = ("--app", "billing", "add", "s", "--task", "t")


@pytest.mark.parametrize(
    ("command", "table"),
    [("add", SCHEDULE_KEYS), ("update", SCHEDULE_KEYS), ("calendar set", CALENDAR_KEYS)],
)
def test_every_key_is_an_option(offline, command, table):
    text = offline(*command.split(), "--help").stdout
    assert [key for key in table if f"--{key.replace('_', '-')} " not in text] == []


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ("--every 90 --max-runs 3 --priority -2", {"every": 90, "max_runs": 3, "priority": -2}),
        ("--cron '0 9 * * *' --cron '0 1 * * *'", {"cron": ["0 9 * * *", "0 1 * * *"]}),
        ("""--at '["2040-01-01", "2041-01-01"]'""", {"at": ["2040-01-01", "2041-01-01"]}),
        ("""--args '[1, "a"]' --kwargs '{"k": {}}'""", {"args": [1, "a"], "kwargs": {"k": {}}}),
        ("--description '[draft] 1' --group 42", {"description": "[draft] 1", "group": "42"}),
        ("--recover --misfire skip", {"recover": True, "misfire": "skip"}),
        ("""--triggers '{"a": {"every": 5}}'""", {"triggers": {"a": {"every": 5}}}),
        (
            """--then child --then '{"run": "child", "on": "failure"}'""",
            {"then": ["child", {"run": "child", "on": "failure"}]},
        ),
    ],
)
def test_options_mean_what_the_keys_mean_in_python(cli, billing, options, keys):
    billing.add("child", task="t")
    added = cli.json(*ADD, *shlex.split(options))
    assert added["definition"] == billing.add("twin", task="t", **keys).definition


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--cron '61 * * * *'", "s.cron: "),
        ("--priority high --overlap skp", "did you mean 'skip'"),
        ("--max-runs 1.5", "expected a whole number"),
        ("--args 42", "expected a list"),
        ("--kwargs a=1", "expected JSON such as"),
        ("--args [NaN]", "JSON has no NaN"),
        pytest.param("--args " + "[" * 100_000, "nested too deeply", id="deep"),
        ("--every 5m --every 6m", "only once"),
        ("--every 5m --cron @daily", "give one of"),
        ("--calendar nope", "nope"),
    ],
)
def test_bad_keys_store_nothing(cli, billing, options, message):
    assert message in cli.error(2, *ADD, *shlex.split(options))
    assert billing.count() == 0


@pytest.mark.parametrize("name", ["", "two\nlines", "x" * 501, "\udcff"], ids=ascii)
def test_bad_names(cli, billing, name):
    assert "name: " in cli.error(2, "add", name, "--app", "billing", "--task", "t")


def test_a_taken_name_needs_replace(cli, billing):
    cli(*ADD, "--every", "5m")
    assert "add --replace" in cli.error(4, *ADD)
    assert "Next run: " in cli(*ADD, "--every", "1h", "--replace").stdout
    assert billing.get("s").definition["every"] == "1h"


def test_add_needs_an_app_unless_there_is_just_one(cli, billing, shop):
    assert "name one with --app" in cli.error(2, "add", "s", "--task", "t")
    billing.add("first", task="t")
    assert cli.json("add", "s", "--task", "t")["app"] == "billing"
    assert "did you mean 'billing'" in cli("add", "s", "--task", "t", "--app", "biling").stderr
    assert "--app: biling, billing" in cli.error(2, "add", "other", "--task", "t")


def test_update_changes_and_unsets_keys_and_keeps_the_rest(cli, billing):
    billing.add("s", task="t", every="5m", args=[1], end_at="2099-01-01", recover=True)
    cli("update", "s", "--cron", "@daily", "--unset", "end-at", "--no-recover")
    assert billing.get("s").definition == {"task": "t", "cron": "@daily", "args": [1]}
    assert "give a key" in cli.error(2, "update", "s")
    assert "did you mean 'jitter'" in cli.error(2, "update", "s", "--unset", "jiter")
    assert "both set and unset" in cli.error(2, "update", "s", "--group", "g", "--unset", "group")
    assert "task: is required" in cli.error(2, "update", "s", "--unset", "task")


def test_removing_several_needs_yes_and_takes_parents_first(cli, billing):
    billing.add_many({"child": {"task": "t"}, "parent": {"task": "t", "then": "child"}})
    assert "is run by 'parent'" in cli.error(4, "remove", "child")
    assert "2 schedules; add --yes" in cli.error(2, "remove", "child", "parent")
    cli.error(3, "remove", "parent", "typo", "--yes")
    assert billing.count() == 2
    cli("remove", "child", "parent", "--yes")
    assert billing.count() == 0


def test_removing_a_group(cli, billing, shop):
    billing.add_many({"a": {"task": "t", "group": "g"}, "b": {"task": "t"}})
    shop.add("a", task="t", group="g")
    cli.error(2, "remove", "--group", "g", "--yes")
    assert "add --yes" in cli.error(2, "remove", "--group", "g", "--app", "billing")
    assert "Removed 1 schedule" in cli("remove", "--group", "g", "--app", "billing", "-y").stdout
    assert ([each.name for each in billing.list()], shop.count()) == (["b"], 1)


def test_calendars(cli, billing):
    days = ["--weekdays", "sat-sun", "--days-of-month", "1", "--days-of-month", "-1"]
    cli("calendar", "set", "off", "--app", "billing", *days)
    [found] = cli.json("calendar", "list")
    assert found == {"app": "billing", "name": "off", "keys": billing.calendars()["off"]}
    assert set(found["keys"]["days_of_month"]) == {1, -1}
    assert "weekdays: sat, sun" in cli("calendar", "list").stdout
    assert "off.dates: " in cli.error(2, "calendar", "set", "off", "--dates", "never")
    billing.add("s", task="t", every="1h", calendar="off")
    assert "in use by 's'" in cli.error(4, "calendar", "remove", "off")
    billing.remove("s")
    cli("calendar", "remove", "off")
    assert billing.calendars() == {}
    cli.error(3, "calendar", "remove", "off")
