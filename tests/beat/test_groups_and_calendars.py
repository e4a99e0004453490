import pytest

from celery_mongo_beat import ConflictError, NotFoundError, ValidationError
from tests.harness.stepping import slots, utc


def states(beat):
    return {each.name: each.state for each in beat.schedules.list()}


@pytest.fixture
def reports(beat):
    for name, group in (("a", "reports"), ("b", "reports"), ("other", None)):
        beat.schedules.add(name, task="t", cron="0 * * * *", group=group)
    return beat


def test_a_paused_group_is_remembered(reports):
    assert reports.schedules.pause_group("reports", "month end") == 2

    late = reports.schedules.add("late", task="t", cron="0 * * * *", group="reports")

    assert (late.state, late.pause_reason) == ("paused", "month end")
    assert [run.name for run in reports.run_for("1h")] == ["other"]
    assert reports.schedules.resume_group("reports") == 3
    assert len(reports.run_for("1h")) == 4


def test_resuming_a_group_leaves_a_schedules_own_pause(reports):
    reports.schedules.pause("a")
    reports.schedules.pause_group("reports")

    reports.schedules.resume_group("reports")

    assert states(reports) == {"a": "paused", "b": "active", "other": "active"}


def test_a_schedule_follows_the_group_that_it_moves_to(reports):
    reports.schedules.pause_group("reports")

    reports.schedules.update("a", group=None)
    reports.schedules.update("other", group="reports")

    assert states(reports) == {"a": "active", "b": "paused", "other": "paused"}


def test_a_whole_app_can_be_paused(reports, start_beat):
    neighbour = start_beat(name="neighbour")
    neighbour.schedules.add("a", task="t", every=60)
    reports.schedules.pause_group("reports")

    assert reports.schedules.pause_all() == 3
    assert reports.schedules.add("new", task="t", every=60).state == "paused"
    reports.schedules.resume_all()

    assert states(reports) == {"a": "paused", "b": "paused", "new": "active", "other": "active"}
    assert states(neighbour) == {"a": "active"}


def test_a_group_can_be_removed(reports):
    assert reports.schedules.remove_group("reports") == 2
    assert states(reports) == {"other": "active"}


def test_calendars_stack(beat):
    beat.schedules.set_calendar("weekend", weekdays="sat-sun")
    beat.schedules.set_calendar("closed", dates=["2027-03-03"])
    beat.schedules.add("a", task="t", cron="0 9 * * *", calendar=["weekend", "closed"])

    assert [slot.day for slot in slots(beat.run_for("8d"))] == [1, 2, 4, 5, 8]


def test_editing_a_calendar_recomputes_its_schedules_and_keeps_their_grid(beat):
    beat.schedules.set_calendar("quiet", between="09:00-12:00")
    assert beat.schedules.add("a", task="t", every="90m", calendar="quiet").next_run_at == utc(
        "12:30"
    )
    beat.run_for("10m")

    beat.schedules.set_calendar("quiet", between="09:00-10:00")

    assert beat.schedules.get("a").next_run_at == utc("11:00")


def test_a_calendar_edit_that_would_silence_a_schedule_changes_nothing(beat):
    beat.schedules.set_calendar("off", weekdays="sun")
    beat.schedules.add("a", task="t", cron="0 9 * * SAT", calendar="off")

    with pytest.raises(ValidationError, match=r"a\.calendar"):
        beat.schedules.set_calendar("off", weekdays="sat")
    assert beat.schedules.calendars() == {"off": {"weekdays": ["sun"]}}


def test_a_calendar_in_use_cannot_be_removed(beat):
    beat.schedules.set_calendar("weekend", weekdays="sat-sun")
    beat.schedules.add("a", task="t", every=60, calendar="weekend")

    with pytest.raises(ConflictError, match="in use by 'a'"):
        beat.schedules.remove_calendar("weekend")
    beat.schedules.update("a", calendar=None)
    beat.schedules.remove_calendar("weekend")
    with pytest.raises(NotFoundError):
        beat.schedules.remove_calendar("weekend")
