import json
import shlex
from datetime import UTC, datetime, timedelta

import pytest

from celery_mongo_beat.model import edits
from celery_mongo_beat.model.run import Run, Skip
from celery_mongo_beat.store.runs import Sent
from tests.cli.conftest import check_in

NOON = datetime(2020, 6, 1, 12, tzinfo=UTC)


@pytest.fixture
def three(billing):
    billing.add_many({n: {"task": "t", "every": "1h", "group": g} for n, g in ("ag", "bg", "ch")})


def paused(schedules):
    return [each.name for each in schedules.list(state="paused")]


def stored(schedules, name):
    return schedules.store.schedules.read([name])[name]


def record_runs(schedules, name, slots):
    schedule = stored(schedules, name)
    late = timedelta(milliseconds=250)
    runs = [Run(f"{schedules.app_name}-{n}", slot, slot, 5) for n, slot in enumerate(slots)]
    sends = [Sent(schedule, run, "q", run.slot + late, run.slot, None) for run in runs]
    schedules.store.runs.record_sent(sends, "beat")


@pytest.mark.parametrize(
    ("which", "names"), [(["a", "c"], "ac"), (["--group", "g"], "ab"), (["--all"], "abc")]
)
def test_pause_and_resume(cli, billing, three, which, names):
    cli("pause", *which, "--reason", "deploy")
    assert paused(billing) == list(names)
    assert billing.get("a").pause_reason == "deploy"
    cli("resume", *which)
    assert paused(billing) == []


def test_resume_says_what_it_left_paused(cli, billing, three):
    cli("pause", "a")
    cli("pause", "--all")
    assert "Still paused in another way: 1" in cli("resume", "--all").stderr
    assert "was not paused" in cli("resume", "b").stdout


def test_a_paused_group_can_be_resumed_after_it_has_emptied(cli, billing, three):
    cli("pause", "--group", "g")
    billing.remove_group("g")
    cli("resume", "--group", "g")
    assert billing.add("new", task="t", group="g").state == "active"


@pytest.mark.parametrize(
    ("args", "code"),
    [
        ([], 2),
        (["a", "--all"], 2),
        (["--group", "g", "--all"], 2),
        (["--group", ""], 2),
        (["a", "typo"], 3),
        (["--group", "typo"], 3),
        (["--all", "--app", "typo"], 3),
    ],
)
def test_an_unclear_pause_changes_nothing(cli, billing, three, args, code):
    assert "Error: " in cli.error(code, "pause", *args)
    assert paused(billing) == []
    assert billing.store.apps.read().pauses == ()


def test_pausing_all_never_spans_apps(cli, billing, shop, three):
    shop.add("a", task="t")
    assert "billing, shop" in cli.error(2, "pause", "--all")
    cli("pause", "--all", "--app", "shop")
    assert (paused(billing), paused(shop)) == ([], ["a"])


def test_run_prints_only_the_task_id(cli, billing, three):
    task_id = cli("run", "a", "--kwargs", '{"full": true}').stdout.strip()
    [run] = stored(billing, "a").pending
    assert (run.id, json.loads(run.kwargs)) == (task_id, {"full": True})
    assert cli.json("run", "b")["id"] == stored(billing, "b").pending[0].id


def test_backfill(cli, billing):
    billing.add("s", task="t", cron="0 9 * * *", timezone="Asia/Tokyo")
    args = ("backfill", "s", "2020-06-01", "2020-06-02")
    assert cli(*args, "--dry-run").stdout.splitlines() == [
        "2020-06-01 09:00:00 JST",
        "2020-06-02 09:00:00 JST",
        "Would ask for 2 runs of 's' in app 'billing'.",
    ]
    assert billing.get("s").pending == 0
    assert len(cli.json(*args)["slots"]) == billing.get("s").pending == 2
    assert "before the start" in cli.error(2, "backfill", "s", "2020-06-02", "2020-05-01")
    assert "no past slot" in cli("backfill", "s", "2099-01-01", "2099-02-01").stdout


def test_reset(cli, billing, three):
    now = datetime.now(UTC)
    billing.store.schedules.modify(
        [stored(billing, "a")], lambda each: edits.faulted(each, "no route", now), now
    )
    assert "no route" in cli("list", "--state", "error").stdout
    assert cli("reset", "a", "b").stdout.startswith("Reset 'a'")
    assert billing.get("a").state == "active"


def test_history_shows_lateness_and_why_slots_were_skipped(cli, billing, three):
    record_runs(billing, "a", [NOON])
    skip = Skip("skip", "", NOON - timedelta(hours=3), NOON - timedelta(hours=1), 3, "missed")
    billing.store.runs.record_skips([(stored(billing, "a"), skip)], datetime.now(UTC))
    _, sent, skipped = cli("history", "a").stdout.splitlines()
    assert sent.split()[:5] == ["2020-06-01", "12:00:00", "UTC", "sent", "250ms"]
    assert skipped.endswith("missed, 3 slots to 2020-06-01 11:00:00 UTC")
    assert [each["lateness"] for each in cli.json("history", "--state", "sent")] == [0.25]


def test_history_by_time(cli, billing, three):
    record_runs(billing, "a", [NOON, datetime.now(UTC)])
    assert [each["id"] for each in cli.json("history", "--since", "2h")] == ["billing-1"]
    assert [each["id"] for each in cli.json("history", "--until", "20200601")] == ["billing-0"]
    assert "since: cannot read" in cli.error(2, "history", "--since", "lately")


def test_history_outlives_its_schedule_but_an_unknown_name_is_an_error(cli, billing, three):
    record_runs(billing, "a", [NOON])
    billing.remove("a")
    assert len(cli.json("history", "a")) == 1
    assert cli.json("history", "a", "--state", "failed") == cli.json("history", "b") == []
    cli.error(3, "history", "typo")
    cli.error(3, "history", "--before", "typo")


def test_following_the_pages_of_history_gives_each_run_once(cli, billing, shop, three):
    shop.add("a", task="t")
    record_runs(billing, "a", [NOON + timedelta(hours=n // 2) for n in range(7)])
    record_runs(shop, "a", [NOON + timedelta(hours=n) for n in range(3)])
    seen, more = [], []
    while more is not None:
        result = cli("history", "--json", "--limit", 3, *more)
        seen += json.loads(result.stdout)
        more = shlex.split(result.stderr.partition("add ")[2]) or None
    assert seen == cli.json("history")
    assert len(seen) == 10


def test_health_needs_a_live_beat(cli, billing, three):
    assert "failure: no beat of app 'billing'" in cli("health", code=1).stdout
    check_in(billing, clock_skew=30)
    summary, warning = cli("health").stdout.splitlines()
    assert summary == "billing: ok, 1 live beat, 3 schedules (3 active)"
    assert warning.startswith("  warning: the clock")
    assert cli.json("health")["apps"][0]["beats"][0]["instance"] == "host-a:7"


def test_one_beats_probe_ignores_other_apps(cli, billing, shop):
    check_in(billing)
    shop.add("a", task="t", every=60)
    assert [each["ok"] for each in cli.json("health", code=1)["apps"]] == [True, False]
    assert cli.json("health", "--instance", "host-a")["ok"]
    assert not cli.json("health", "--instance", "host-b", code=1)["ok"]


def test_an_empty_database_is_not_healthy(cli):
    assert cli("health", code=1).stdout == "FAILED: the database has no app\n"
    assert "expected seconds or a duration" in cli.error(2, "health", "--grace", "long")
