"""A schedule is edited, paused or removed while a beat has claimed it."""

from datetime import UTC, datetime, timedelta
from signal import SIGKILL, SIGSTOP

import pytest

from devtools.waiting import wait_for

FATES = pytest.mark.parametrize("signal", [SIGSTOP, SIGKILL], ids=["thawed", "killed"])


@pytest.fixture
def halted_at(rig):
    """Halts a beat that has claimed "a" and "other". Gives the call that lets firing go on."""

    def halt(point, signal):
        rig.arm(point, signal)
        rig.worker()
        rig.beat()
        rig.owe(["a", "other"], slots=1, every=3600, kwargs={"version": 1})
        beat = rig.wait_for_trip(point)
        wait_for(lambda: datetime.now(UTC) > rig.owed["a"][0], what="the slot")
        return beat.process.thaw if signal == SIGSTOP else rig.beat

    return halt


@FATES
def test_an_edit_after_the_claim_is_in_the_run(rig, halted_at, signal):
    go_on = halted_at("claim", signal)
    rig.schedules.update("a", kwargs={"version": 2})
    go_on()

    rig.assert_promises_kept()
    assert [each["kwargs"] for each in rig.ran("a")] == [{"version": 2}]


@FATES
@pytest.mark.parametrize("point", ["claim", "publish"])
def test_a_new_trigger_neither_loses_nor_repeats_the_claimed_slot(rig, halted_at, point, signal):
    go_on = halted_at(point, signal)
    rig.schedules.update("a", every=7200, start_at=None)
    go_on()

    rig.assert_promises_kept()
    assert len(rig.ran("a")) == 1
    # If the worker starts it before the edit, no beat ever counts it: see docs/guarantees.md.
    counts = (0, 1) if (point, signal) == ("publish", SIGKILL) else (1,)
    assert rig.schedules.get("a").run_count in counts


@FATES
def test_a_pause_after_the_claim_stops_the_run(rig, halted_at, signal):
    go_on = halted_at("claim", signal)
    rig.schedules.pause("a")
    go_on()
    rig.wait_until_sent()
    rig.wait_for_worker()
    assert rig.ran("a") == []

    rig.schedules.resume("a")

    rig.assert_promises_kept()


@FATES
def test_a_run_that_was_sent_before_a_pause_is_not_recorded_as_skipped(rig, halted_at, signal):
    go_on = halted_at("publish", signal)
    rig.schedules.pause("a")
    go_on()
    rig.wait_until_sent()
    rig.schedules.resume("a")

    rig.assert_promises_kept()
    assert len(rig.ran("a")) == 1


@FATES
def test_a_removed_schedule_is_not_sent_nor_is_its_namesake(rig, halted_at, signal):
    go_on = halted_at("claim", signal)
    rig.schedules.remove("a")
    rig.schedules.add("a", task="count")
    rig.owed["a"] = []
    go_on()

    rig.assert_promises_kept()
    assert rig.schedules.get("a").run_count == 0


def test_editing_one_schedule_without_pause_disturbs_no_slot(rig):
    rig.worker()
    for beat in [rig.beat(), rig.beat()]:
        rig.wait_for_check_in(beat)
    rig.owe(["edited", "other"], slots=6)

    version = 0
    while datetime.now(UTC) < rig.owed["other"][-1] + timedelta(seconds=0.2):
        version += 1
        rig.schedules.update("edited", kwargs={"version": version})

    rig.assert_promises_kept()
    assert [each.run_count for each in rig.schedules.list()] == [6, 6]
