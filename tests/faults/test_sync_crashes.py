"""A beat is killed or frozen while it syncs `beat_schedule`, and holds the lock for that."""

from signal import SIGKILL, SIGSTOP

import pytest

from celery_mongo_beat.testing import SteppedBeat
from devtools.waiting import wait_for
from tests.harness.rig import CODE

DAY = 86400


def entries(**intervals):
    return {name: {"task": "count", "schedule": seconds} for name, seconds in intervals.items()}


def stored(rig):
    return {each.name: each.next_run_at for each in rig.schedules.list()}


def definitions(rig):
    return {each.name: each.definition for each in rig.schedules.list()}


@pytest.fixture
def rig(make_rig):
    """With one release in the database, and the next in the project's code."""
    rig = make_rig(beat_schedule=entries(kept=DAY, changed=DAY, removed=DAY))
    SteppedBeat(rig.project.app).close()
    new = entries(kept=DAY, changed=2 * DAY, added=DAY)
    rig.project.rewrite(CODE, beat_schedule=new)
    return rig


@pytest.mark.parametrize("signal", [SIGKILL, SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("point", ["sync-lock", "mid-sync"])
def test_the_lock_is_taken_over_and_the_sync_completed(rig, point, signal):
    before = stored(rig)
    rig.arm(point, signal)
    rig.beat()
    halted = rig.wait_for_trip(point)
    assert "removed" in stored(rig)

    rig.beat().wait_for_log("Schedules: ")
    after = stored(rig)
    if signal == SIGSTOP:
        halted.process.thaw()
        halted.wait_for_log("Schedules: ")

    assert stored(rig) == after
    assert after.keys() == {"kept", "changed", "added"}
    assert after["kept"] == before["kept"]
    assert after["changed"] > before["changed"]
    assert rig.project.messages() == []


def test_a_beat_frozen_mid_sync_does_not_undo_a_later_release(rig):
    rig.arm("mid-sync", SIGSTOP)
    rig.beat()
    old = rig.wait_for_trip("mid-sync")
    rig.project.rewrite(CODE, beat_schedule=entries(kept=DAY, changed=3 * DAY, removed=DAY))
    rig.beat().wait_for_log("Schedules: ")
    later_release = definitions(rig)
    assert later_release.keys() == {"kept", "changed", "removed"}

    old.process.thaw()
    old.process.wait_until(
        lambda: any(line in old.logs() for line in ("Schedules: ", "Cannot sync")), 60, "its sync"
    )

    wait_for(lambda: definitions(rig) == later_release, what="the later release to be in force")
