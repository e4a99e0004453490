"""A beat is killed or frozen while it acts on a run that has ended."""

from signal import SIGKILL, SIGSTOP

import pytest

from devtools.waiting import wait_for


@pytest.mark.parametrize("signal", [SIGKILL, SIGSTOP], ids=["killed", "frozen"])
@pytest.mark.parametrize("point", ["tally", "mid-settle"])
def test_a_child_fires_once(rig, point, signal):
    rig.schedules.add("child", task="count")
    rig.arm(point, signal)
    rig.worker()
    rig.beat()
    rig.owe(["parent"], slots=1, then=[{"run": "child"}])
    rig.owed["child"] = rig.owed["parent"]
    halted = rig.wait_for_trip(point)

    successor = rig.beat()
    wait_for(lambda: rig.schedules.get("child").recent, what="the child's run to be settled")
    halted.process.thaw()
    rig.wait_for_check_in(halted if signal == SIGSTOP else successor)

    rig.assert_promises_kept()
    assert rig.schedules.get("parent").recent == ("succeeded",)
    assert rig.schedules.get("child").run_count == 1
