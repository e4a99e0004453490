"""A beat is killed or frozen after each step of firing, and another takes over."""

from datetime import UTC, datetime, timedelta
from signal import SIGKILL, SIGSTOP

import pytest

from devtools.waiting import wait_for

STEPS = ["build", "claim", "last-check", "mid-publish", "publish", "record", "advance"]


def halt_a_beat_after(rig, step, signal):
    task = "count-singly" if step == "mid-publish" else "count"
    rig.arm(step, signal)
    rig.worker()
    rig.wait_for_check_in(rig.beat())
    rig.owe(task=task)
    # These may leave slots out, but only with a record that says so.
    rig.owe(["once"], task=task, misfire="once", start=rig.owed["a"][0])
    return rig.wait_for_trip(step)


@pytest.mark.parametrize("step", STEPS)
def test_a_killed_beat_loses_and_repeats_nothing(rig, step):
    halt_a_beat_after(rig, step, SIGKILL)
    rig.beat()

    rig.assert_promises_kept()
    assert [rig.schedules.get(name).run_count for name in "abc"] == [4, 4, 4]


@pytest.mark.parametrize("step", STEPS)
def test_a_beat_frozen_past_its_lease_stays_up_and_repeats_nothing(rig, step):
    frozen = halt_a_beat_after(rig, step, SIGSTOP)
    rig.beat()
    rig.wait_until_sent()

    frozen.process.thaw()
    rig.wait_for_check_in(frozen)

    rig.assert_promises_kept()
    assert [rig.schedules.get(name).run_count for name in "abc"] == [4, 4, 4]


def test_three_beats_and_one_killed_midway_execute_sixty_slots(rig):
    rig.worker()
    for beat in [rig.beat() for _ in range(3)]:
        rig.wait_for_check_in(beat)
    rig.arm("publish")
    rig.owe([f"job-{n}" for n in range(6)], slots=10)
    rig.wait_for_trip("publish")

    rig.assert_promises_kept()
    assert len(rig.ran()) == 60


@pytest.mark.parametrize("policy", ["skip", "wait"])
def test_a_run_that_holds_its_schedule_is_released_after_a_takeover(rig, policy):
    rig.arm("publish")
    rig.worker()
    rig.beat()
    rig.owe(overlap=policy)
    rig.wait_for_trip("publish")
    rig.beat()

    rig.assert_promises_kept()
    wait_for(lambda: rig.schedules.count(state="finished") == 3, what="the holds to end")


@pytest.mark.parametrize("at_takeover", ["executed", "queued"])
def test_a_run_that_was_sent_is_not_also_recorded_as_missed(rig, at_takeover):
    rig.arm("publish")
    rig.wait_for_check_in(rig.beat())
    rig.owe(["a"], slots=8, misfire="skip", misfire_threshold=1)
    rig.wait_for_trip("publish")
    late = datetime.now(UTC) + timedelta(seconds=1)
    if at_takeover == "executed":
        rig.worker()
        rig.wait_for_worker()
    wait_for(lambda: datetime.now(UTC) > late, what="the threshold to pass")
    rig.beat()
    if at_takeover == "queued":
        rig.wait_until_sent()
        rig.worker()

    rig.assert_promises_kept()
    assert rig.schedules.get("a").run_count == len(rig.ran())


@pytest.mark.parametrize("overlap", ["allow", "wait"])
def test_a_beat_killed_mid_backfill_leaves_each_slot_run_once(rig, overlap):
    days = [datetime(2020, 1, day, tzinfo=UTC) for day in range(1, 7)]
    end = days[-1] + timedelta(hours=1)
    rig.schedules.add("a", task="count-singly", cron="0 0 * * *", end_at=end, overlap=overlap)
    rig.owed["a"] = days
    assert rig.schedules.backfill("a", days[0], days[-1]) == days
    rig.arm("mid-publish")
    rig.worker()
    rig.beat()
    rig.wait_for_trip("mid-publish")
    rig.beat()

    rig.assert_promises_kept()
    assert [datetime.fromisoformat(each["slot"]) for each in rig.ran()] == days
