"""Run records, overlap, chains and recovery, with real beats and workers."""

import os
import signal
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for

TASKS = """
    from pathlib import Path
    from celery.exceptions import Ignore
    from celery_mongo_beat import current_run

    @app.task(name="quick")
    def quick(label="quick", **facts):
        run = current_run()
        note(label, run=run and [run.name, run.slot, run.cause], **facts)

    @app.task(name="slow", bind=True)
    def slow(self):
        note("began", recovery=current_run().is_recovery)
        while not Path("go").exists():
            time.sleep(0.02)
        note("ended")

    @app.task(name="failing")
    def failing():
        raise OSError("no route to amqp://guest:s3cret@host/")

    @app.task(name="flaky", bind=True)
    def flaky(self):
        note("try")
        if not Path("go").exists():
            raise self.retry(countdown=0.2, max_retries=None)

    @app.task(name="ignoring")
    def ignoring():
        raise Ignore()

    @app.task(name="counting")
    def counting():
        run = current_run()
        count = run.state["count"] = run.state.get("count", 0) + 1
        note("count", count=count, slot=run.slot, previous=run.previous_slot)
        if len(open("notes.jsonl").readlines()) == 2:
            raise ValueError("the second run fails")
"""

POOLS = ["prefork", "threads", "solo"]


@pytest.fixture
def p(project):
    made = project(TASKS, mongo_beat_lock_ttl=1)
    made.schedules = Schedules(made.app)
    made.beat()
    return made


def record(p, name, state, **more):
    found = lambda: p.schedules.history(name, state=state, **more)  # noqa: E731
    return wait_for(found, 40, f"a {state} run of {name}")[-1]


def overlapped(p):
    return sum(run.count for run in p.schedules.history("a") if run.reason == "overlap")


def now():
    return datetime.now(UTC)


@pytest.mark.parametrize("pool", POOLS)
def test_history_tells_what_became_of_each_run(p, pool):
    worker = p.worker(pool=pool)
    for task in ("quick", "failing", "flaky", "ignoring", "unknown"):
        p.schedules.add(task, task=task, at=now())
    p.wait_for_notes("try", 2)
    (p.folder / "go").touch()

    run = record(p, "quick", "succeeded")
    assert (run.id, run.worker) == (p.notes("quick")[0]["id"], worker.hostname())
    run = wait_for(lambda: next((r for r in p.schedules.history("quick") if r.beat), None))
    assert run.slot <= run.sent_at <= run.started_at + timedelta(milliseconds=2)
    assert run.started_at <= run.ended_at
    assert record(p, "failing", "failed").error == "OSError: no route to amqp://guest:**@host/"
    flaky = record(p, "flaky", "succeeded")
    assert (flaky.retries, flaky.error) == (len(p.notes("try")) - 1, None)
    assert "does not know the task 'unknown'" in record(p, "unknown", "failed").error
    assert record(p, "ignoring", "ignored")
    assert wait_for(lambda: p.schedules.count(failing=True) == 2)


def test_spawned_pool_processes_are_guarded_too(project):
    p = project(TASKS, worker_pool_start_method="spawn")
    p.schedules = Schedules(p.app)
    p.schedules.add("a", task="quick", at=now())
    p.beat()
    p.worker(pool="prefork", concurrency=1)

    assert record(p, "a", "succeeded")


def test_a_late_task_reads_its_own_slot_and_name(p):
    slot = (now() - timedelta(minutes=7)).replace(microsecond=0)
    p.schedules.add("report", task="quick", at=slot)
    p.app.send_task("quick", ["by hand"])
    p.worker()

    assert p.wait_for_notes("quick")[0]["run"] == ["report", str(slot), "trigger"]
    assert p.wait_for_notes("by hand")[0]["run"] is None


def test_state_and_previous_slot_pass_on_from_successful_runs_only(p):
    p.schedules.add("a", task="counting", every=0.3, max_runs=4, misfire="all")
    p.worker()

    notes = p.wait_for_notes("count", 4)

    assert [note["count"] for note in notes] == [1, 2, 2, 3]
    slots = [note["slot"] for note in notes]
    assert [note["previous"] for note in notes] == [None, slots[0], slots[0], slots[2]]


def test_expired_revoked_and_timed_out_runs_do_not_stay_pending(p):
    p.schedules.add("expired", task="quick", at=now(), options={"expires": 0.01})
    p.schedules.add("revoked", task="quick", at=now(), options={"countdown": 600})
    p.schedules.add("hung", task="slow", at=now(), options={"time_limit": 1})
    p.worker(pool="prefork")
    p.schedules.add("killed", task="slow", at=now())

    p.app.control.revoke(record(p, "killed", "running").id, terminate=True)

    assert record(p, "killed", "revoked")
    assert record(p, "expired", "expired")
    assert "TimeLimitExceeded" in record(p, "hung", "failed").error
    assert p.notes("quick") == []


@pytest.mark.parametrize("pool", POOLS)
def test_a_long_task_keeps_its_hold_and_the_skips_are_in_the_history(p, pool):
    p.beat()
    p.worker(pool=pool)
    p.schedules.add("a", task="slow", every=0.25, overlap="skip")
    # For longer than the hold of four lock_ttl, which only renewal can do.
    wait_for(lambda: overlapped(p) > 20)
    assert len(p.notes()) == 1

    (p.folder / "go").touch()

    p.wait_for_notes("ended", 3)
    assert all(a["label"] != b["label"] for a, b in pairwise(p.notes()))
    assert p.schedules.history("a", state="lost") == []


def test_a_run_holds_until_its_last_retry_and_stopped_workers_build_no_backlog(p):
    p.schedules.add("a", task="flaky", every=0.1, overlap="skip")
    wait_for(lambda: overlapped(p) > 3)
    assert len(p.messages()) == 1

    p.worker()

    assert len({note["id"] for note in p.wait_for_notes("try", 4)}) == 1


def test_a_killed_workers_hold_expires_and_runs_go_on(p):
    worker = p.worker(pool="threads")
    p.schedules.add("a", task="slow", every=0.25, overlap="skip")
    [first] = p.wait_for_notes("began")

    worker.kill()
    p.worker()

    assert record(p, "a", "lost").id == first["id"]
    assert not p.wait_for_notes("began", 2)[1]["recovery"]


@pytest.mark.parametrize("victim", ["pool process", "whole worker"])
def test_a_run_whose_worker_died_is_recovered(p, victim):
    worker = p.worker(pool="prefork")
    p.schedules.add("a", task="slow", at=now(), recover=True)
    [first] = p.wait_for_notes("began")

    if victim == "pool process":
        os.kill(first["pid"], signal.SIGKILL)
    else:
        worker.kill()
        p.worker()
    (p.folder / "go").touch()

    recovered = record(p, "a", "succeeded")
    assert [note["recovery"] for note in p.notes("began")] == [False, True]
    assert (recovered.slot, recovered.recoveries) == (record(p, "a", "lost").slot, 1)


def test_a_run_that_starts_after_beat_gave_up_does_not_overlap_its_successor(project):
    p = project(TASKS, mongo_beat_lock_ttl=0.5, mongo_beat_start_timeout=1)
    p.schedules = Schedules(p.app)
    p.schedules.add("a", task="slow", every=0.2, overlap="skip")
    beat = p.beat()
    p.wait_for_messages(2)
    beat.process.stop()
    sent = len(p.messages())

    p.worker(pool="threads", concurrency=4)

    p.wait_for_notes("began")
    dropped = lambda: [r for r in p.schedules.history("a", state="skipped") if r.started_at]  # noqa: E731
    wait_for(lambda: len(dropped()) == sent - 1)
    assert len(p.notes("began")) == 1


def test_two_pending_children_both_run_after_a_sync(p):
    text = """
        schedules:
          parent: {task: quick, then: [{run: x, delay: 2s}, {run: y, delay: 2s}]}
          x: {task: quick, args: [child], kwargs: {version: %d}}
          y: {task: quick, args: [child], kwargs: {version: %d}}
    """
    file = p.folder / "schedules.yaml"
    file.write_text(text % (1, 1))
    p.schedules.sync(file)
    p.worker()
    p.schedules.run_now("parent")
    wait_for(lambda: p.schedules.get("y").pending)

    file.write_text(text % (2, 2))
    assert p.schedules.sync(file).names("update") == ["x", "y"]

    children = p.wait_for_notes("child", 2)
    assert sorted((note["run"][0], note["run"][2]) for note in children) == [
        ("x", "chain"),
        ("y", "chain"),
    ]


def test_repeated_failures_pause_the_schedule_with_the_reason(p):
    p.worker()
    p.schedules.add("a", task="failing", every=0.2, overlap="skip", pause_after_failures=2)

    assert "OSError" in wait_for(lambda: p.schedules.get("a").pause_reason)


def test_a_backfill_runs_one_at_a_time_in_order(p):
    p.worker(pool="threads", concurrency=4)
    p.schedules.add("a", task="quick", cron="0 9 1 * *", overlap="wait")

    slots = p.schedules.backfill("a", "2020-01-01", "2020-05-31")

    assert [note["run"][1] for note in p.wait_for_notes("quick", 5)] == [
        str(slot) for slot in slots
    ]
