"""A worker is killed before, during and after a task, and the broker brings back what it held."""

import pytest

from devtools.waiting import wait_for


def kill_a_worker_at(rig, point, *, then_wait_for=None, **next_workers_settings):
    rig.arm(point)
    rig.worker()
    rig.wait_for_trip(point)
    if then_wait_for:
        wait_for(lambda: then_wait_for in states(rig), what=f"a run in state {then_wait_for}")
    rig.redeliver()
    rig.worker(**next_workers_settings)


def states(rig):
    return [each.state for each in reversed(rig.schedules.history("a"))]


@pytest.mark.parametrize("point", ["before-task", "admitted", "in-task"])
def test_with_late_acks_a_run_that_did_not_finish_runs_again(make_rig, point):
    rig = make_rig(task_acks_late=True)
    rig.beat()
    rig.owe(["a"])
    kill_a_worker_at(rig, point)

    rig.assert_promises_kept()
    assert len(rig.ran()) == 4
    assert states(rig) == ["succeeded"] * 4


@pytest.mark.parametrize("acks_late", [False, True])
def test_a_run_that_is_recorded_as_ended_is_not_executed_again(make_rig, acks_late):
    rig = make_rig(task_acks_late=acks_late)
    rig.beat()
    rig.owe(["a"])
    kill_a_worker_at(rig, "ended")

    rig.assert_promises_kept()


@pytest.mark.parametrize("point", ["before-task", "admitted", "in-task", "after-task"])
def test_with_early_acks_a_run_is_executed_at_most_once_or_recorded_as_lost(make_rig, point):
    rig = make_rig(mongo_beat_lock_ttl=0.5, mongo_beat_start_timeout=2)
    rig.beat()
    rig.owe(["a"], slots=1)
    kill_a_worker_at(rig, point, then_wait_for="lost")
    rig.wait_for_worker()

    assert len(rig.ran() + rig.project.notes("cut-short")) <= 1
    assert states(rig) == ["lost"] or (states(rig) == ["succeeded"] and rig.ran())


def test_a_redelivery_is_dropped_although_the_first_reply_is_lost(rig, detour):
    proxy, route = detour("mongodb")
    dropped = proxy.drop_reply(b"started_at")
    rig.beat()
    rig.owe(["a"], slots=1)
    kill_a_worker_at(rig, "ended", **route)

    rig.assert_promises_kept()
    assert dropped.is_set()
