"""Overlap, chains, recovery and backfill, with the workers' part played by `finish`."""

from datetime import timedelta

import pytest

from celery_mongo_beat import ConflictError, ValidationError, signals
from celery_mongo_beat.model.reactions import MOST_RECOVERIES
from tests.harness.stepping import slots, utc


@pytest.fixture
def heard(request):
    """Listens to one of our signals, and returns the list that it fills."""

    def listen(signal):
        calls = []

        def receiver(sender, signal, **facts):
            calls.append((sender, facts))

        signal.connect(receiver, weak=False)
        request.addfinalizer(lambda: signal.disconnect(receiver))
        return calls

    return listen


def finish(beat, runs, outcome="succeeded"):
    for run in runs:
        beat.finish(run, outcome)
    return beat.tick()


def test_skip_leaves_one_record_for_a_long_run(beat, heard):
    missed = heard(signals.run_missed)
    beat.schedules.add("a", task="t", every=10, overlap="skip")

    [first] = beat.run_for(45)
    assert beat.schedules.get("a").state == "blocked"
    assert finish(beat, [first]) == []

    assert slots(beat.run_for(5)) == [utc("08:00:50")]
    [skip] = beat.schedules.history("a", state="skipped")
    assert (skip.reason, skip.count, skip.slot, skip.last_slot) == (
        "overlap",
        3,
        utc("08:00:20"),
        utc("08:00:40"),
    )
    assert [name for name, _ in missed] == ["a"] * 3


def test_wait_holds_one_run_until_the_earlier_ends(beat):
    beat.schedules.add("a", task="t", every=10, overlap="wait")
    [first] = beat.run_for(105)

    assert slots(finish(beat, [first])) == [utc("08:00:20")]
    assert beat.schedules.history("a", state="skipped")[0].count == 8


def test_overlap_holds_across_triggers_and_run_now(beat):
    triggers = {"x": {"cron": "0 9 * * *"}, "y": {"cron": "0 9 * * *", "priority": 9}}
    beat.schedules.add("a", task="t", triggers=triggers, overlap="skip")

    assert [run.trigger for run in beat.run_for("1h")] == ["y"]
    beat.schedules.run_now("a")
    assert beat.tick() == []
    assert len(beat.schedules.history("a", state="skipped")) == 2


def test_a_lost_message_does_not_block_for_ever_nor_count_as_a_failure(beat):
    beat.schedules.add("a", task="t", every="25m", overlap="skip", pause_after_failures=1)

    assert slots(beat.run_for("100m")) == [utc("08:25"), utc("09:40")]
    assert beat.schedules.history("a", state="lost")[0].error == "no worker started it in time"


def test_a_message_that_expires_unseen_is_recorded_so(beat):
    beat.schedules.add("a", task="t", at=utc("08:00"), options={"expires": 30})
    beat.tick()

    beat.run_for(31)

    assert [run.state for run in beat.schedules.history("a")] == ["expired"]


def test_run_now_works_on_a_paused_schedule_and_leaves_its_slots(beat):
    beat.schedules.add("a", task="t", cron="0 9 * * *", kwargs={"x": 1}, paused=True)

    task_id = beat.schedules.run_now("a", kwargs={"y": 2})

    assert [(run.id, run.cause, run.kwargs) for run in beat.run_for("2h")] == [
        (task_id, "manual", {"x": 1, "y": 2})
    ]


@pytest.mark.parametrize(
    ("outcome", "children"), [("succeeded", {"ok", "any"}), ("failed", {"bad", "any"})]
)
def test_children_follow_their_parents_outcome(beat, outcome, children):
    then = [{"run": "ok"}, {"run": "bad", "on": "failure"}, {"run": "any", "on": "always"}]
    beat.schedules.add_many(
        {"parent": {"task": "t", "at": utc("08:00"), "then": then}}
        | {link["run"]: {"task": "t"} for link in then}
    )

    runs = finish(beat, beat.tick(), outcome)

    assert {run.name for run in runs} == children
    assert {(run.cause, run.slot) for run in runs} == {("chain", utc("08:00"))}


def test_pending_children_survive_a_restart_that_changes_them(start_beat):
    def entries(version):
        then = [
            {"run": "soon", "delay": "10m", "kwargs": {"from": "parent"}},
            {"run": "noon", "not_before": "12:00"},
        ]
        children = {n: {"task": "t", "schedule": None, "args": [version]} for n in ("soon", "noon")}
        return {"parent": {"task": "t", "cron": "0 9 * * *", "then": then}, **children}

    with start_beat(beat_schedule=entries(1), timezone="Europe/Berlin") as beat:
        beat.schedules.run_now("parent")
        assert finish(beat, beat.tick()) == []

    runs = start_beat("08:01", beat_schedule=entries(2), timezone="Europe/Berlin").run_for("4h")

    assert [(run.name, run.sent_at, run.args, run.kwargs) for run in runs] == [
        ("soon", utc("08:10"), [2], {"from": "parent"}),
        ("noon", utc("11:00"), [2], {}),
    ]


def test_a_child_obeys_its_own_pause_and_overlap(beat):
    beat.schedules.add_many(
        {"paused": {"task": "t", "paused": True}, "busy": {"task": "t", "overlap": "skip"}}
    )
    beat.schedules.add("parent", task="t", at=utc("08:01"), then=["paused", "busy"])
    beat.schedules.run_now("busy")
    beat.tick()

    assert finish(beat, beat.run_for(60)) == []
    skipped = beat.schedules.history(state="skipped")
    assert {run.name: run.reason for run in skipped} == {"paused": "paused", "busy": "overlap"}


def test_cycles_and_unknown_children_are_refused(beat):
    beat.schedules.add("c", task="t")
    beat.schedules.add("b", task="t", then="c")
    beat.schedules.add("a", task="t", then="b")

    with pytest.raises(ValidationError, match="makes a cycle"):
        beat.schedules.update("c", then="a")
    with pytest.raises(ValidationError, match="no schedule is named 'd'"):
        beat.schedules.update("c", then="d")
    with pytest.raises(ConflictError, match="'b' is run by 'a'"):
        beat.schedules.remove("b")
    assert beat.schedules.get("c").children == []


def test_recovery_is_bounded(beat, heard):
    failed = heard(signals.run_failed)
    triggers = {"x": {"at": utc("08:00"), "kwargs": {"k": 1}}}
    beat.schedules.add("a", task="t", triggers=triggers, recover=True, overlap="skip")
    runs = beat.tick()

    for _ in range(MOST_RECOVERIES):
        runs = finish(beat, runs, "lost")
        assert [(run.cause, run.slot, run.kwargs) for run in runs] == [
            ("recovery", utc("08:00"), {"k": 1})
        ]

    assert finish(beat, runs, "lost") == []
    assert [facts["record"].recoveries for _, facts in failed] == [MOST_RECOVERIES]


def test_failures_in_a_row_pause_the_schedule(beat, heard):
    paused = heard(signals.schedule_auto_paused)
    beat.schedules.add("a", task="t", every=60, pause_after_failures=2)

    for outcome in ("failed", "succeeded", "failed", "lost"):
        assert beat.schedules.get("a").state == "active"
        finish(beat, beat.run_for(60), outcome)

    info = beat.schedules.get("a")
    assert (info.state, info.recent) == ("paused", ("failed", "succeeded", "failed", "lost"))
    assert [facts["reason"] for _, facts in paused] == [info.pause_reason]
    assert info.pause_reason.startswith("2 runs in a row failed")
    beat.schedules.resume("a")
    finish(beat, beat.run_for(60), "failed")
    assert beat.schedules.get("a").state == "active"


@pytest.mark.parametrize("when", [{"cron": "0 8 * * *"}, {"every": "1 day"}, {"every": "24h"}])
def test_backfill_sends_a_past_range_in_order(beat, when):
    beat.schedules.add("a", task="t", **when)
    expected = [utc(f"2027-02-{day} 08:00") for day in (10, 11, 12)]

    assert beat.schedules.backfill("a", "2027-02-10", "2027-02-12", dry_run=True) == expected
    assert beat.tick() == []
    beat.schedules.backfill("a", "2027-02-10", "2027-02-12")

    assert slots(beat.tick()) == expected


@pytest.mark.parametrize("overlap", ["skip", "wait"])
def test_backfill_takes_turns_where_runs_may_not_overlap(beat, overlap):
    beat.schedules.add("a", task="t", cron="0 9 * * *", overlap=overlap)
    expected = beat.schedules.backfill("a", "2027-02-10", "2027-02-12")

    runs = beat.tick()
    for slot in expected:
        assert slots(runs) == [slot]
        runs = finish(beat, runs)
    assert runs == []


def test_backfill_has_a_cap_and_never_reaches_the_future(beat):
    beat.schedules.add("a", task="t", cron="* * * * *")

    with pytest.raises(ValidationError, match="more than 1,000 slots"):
        beat.schedules.backfill("a", "2020-01-01", "2027-01-01")
    assert beat.schedules.backfill("a", utc("07:59"), utc("09:00")) == [utc("07:59"), utc("08:00")]


def test_history_filters_pages_and_expires(beat, database):
    beat.schedules.add_many({name: {"task": "t", "every": 60} for name in "abc"})
    runs = beat.run_for("3m")
    finish(beat, runs[:2], "failed")
    history = beat.schedules.history

    pages = [history(limit=4)]
    while pages[-1]:
        pages.append(history(limit=4, before=pages[-1][-1].id))

    assert [run for page in pages for run in page] == history()
    assert [len(page) for page in pages] == [4, 4, 1, 0]
    assert slots(history("a", since=utc("08:02"))) == [utc("08:03"), utc("08:02")]
    assert {run.id for run in history(state="failed")} == {run.id for run in runs[:2]}
    assert history()[0].lateness == timedelta()
    settled = database.celery_beat_runs.find_one({"state": "failed"})
    assert settled["expire_at"] == beat.clock.now() + timedelta(days=30)
