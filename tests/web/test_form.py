import pytest

from celery_mongo_beat.web.form import texts_of
from tests.web.conftest import post
from tests.web.test_pages import words

DEFINITIONS = [
    {},
    {"every": "15m", "between": "09:00-17:00", "weekdays": "mon-fri", "misfire": "skip"},
    {"cron": ["0 0 12 L * ?", "0 0 9 ? * 2"], "dialect": "quartz", "overlap": "wait"},
    {"at": ["2999-01-01 09:00", "2999-02-01 09:00"], "args": ["\ud800", None]},
    {"rrule": "FREQ=MONTHLY;BYDAY=-1FR;BYHOUR=9", "max_runs": 3},
    {"solar": {"event": "sunset", "latitude": 52.5, "longitude": 13.4}},
    {"triggers": {"a": {"every": "1h"}}, "options": {"expires": 5}, "queue": "q"},
]


def edit(client, schedules, **fields):
    shown = texts_of(schedules.get("report").definition)
    was = {f"was_{field}": text for field, text in shown.items()}
    return post(client, "edit", "report", **was | shown | fields)


@pytest.mark.parametrize("keys", DEFINITIONS)
def test_the_form_can_spell_any_definition(client, schedules, keys):
    definition = schedules.add("report", task="t", **keys).definition
    assert client.get("/edit?app=shop&name=report").status_code == 200
    assert post(client, "new", **texts_of(definition) | {"name": "copy"}).status_code == 200
    assert schedules.get("copy").definition == definition


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kind": "cron", "when": "0 9 * * *"}, {"cron": "0 9 * * *"}),
        ({"kind": ""}, {}),
        ({"more": '{"jitter": "5s"}'}, {"every": "15m"}),
    ],
)
def test_keys_go_with_their_kind_of_trigger(client, schedules, fields, expected):
    schedules.add("report", task="t", every="15m", between="09:00-17:00", jitter="5s")
    assert edit(client, schedules, **fields).status_code == 200
    kept = {"task": "t", "timezone": "UTC", "jitter": "5s"}
    assert schedules.get("report").definition == kept | expected


def test_an_edit_keeps_the_pause_and_a_preview_saves_nothing(client, schedules):
    schedules.add("report", task="t", every="1h", paused=True)
    assert "Every 2 hours" in words(edit(client, schedules, when="2h", preview="1"))
    assert schedules.get("report").definition["every"] == "1h"
    edit(client, schedules, when="2h")
    assert (schedules.get("report").when, schedules.get("report").state) == (
        "Every 2 hours",
        "paused",
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": ""}, "Is required"),
        ({"name": "taken"}, "Is taken"),
        ({"name": "a\tb"}, "control character"),
        ({"task": ""}, "Is required"),
        ({"when": ""}, "Say when it runs"),
        ({"when": "61 * * * *"}, "61"),
        ({"timezone": "Europe/Berln"}, "Europe/Berlin"),
        ({"args": "{}"}, "Expected a list"),
        ({"kwargs": "[" * 100_000}, "nested too deeply"),
        ({"more": "[]"}, "Expected a JSON object"),
        ({"more": '{"jiter": 1}'}, "did you mean 'jitter'"),
        ({"more": '{"replace": true}', "name": "taken"}, "unknown key"),
        ({"more": '{"task": "x"}'}, "field of its own"),
        ({"more": '{"then": ["nobody"]}'}, "nobody"),
    ],
)
def test_a_mistake_is_marked_at_its_field(client, schedules, fields, message):
    taken = schedules.add("taken", task="t")
    good = {"name": "report", "task": "t", "kind": "cron", "when": "0 9 * * *"}
    response = post(client, "new", **good | fields)
    field = next(iter(fields))
    hint = response.text.partition(f'<div id="{field}-hint">')[2].partition("</div>")[0]
    assert response.status_code == 400
    assert message in hint.replace("&#39;", "'")
    assert schedules.list() == [taken]


def test_a_bad_backfill_says_why(client, schedules):
    schedules.add("report", task="t", cron="* * * * *")
    response = post(client, "backfill", "report", start="2020-01-01", end="2021-01-01", confirm="1")
    assert (response.status_code, schedules.get("report").pending) == (400, 0)
    assert "more than 1,000 slots" in words(response)
