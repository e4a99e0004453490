"""What a second import, an operator and a takeover do to an imported schedule."""

from datetime import timedelta

import pytest

from celery_mongo_beat.model.plan import advance, plan
from tests.sync.importers.sources import hourly, now

HOUR, MINUTE = timedelta(hours=1), timedelta(minutes=1)


@pytest.fixture
def import_poll(import_dump):
    return lambda *args, **fields: import_dump("celerybeat-mongo", hourly(*args, **fields)).plan


def run_what_is_due(schedules):
    store, moment = schedules.store.schedules, now()

    def fire(schedule):
        return advance(schedule, plan(schedule, moment, moment, MINUTE), moment)

    store.modify(store.read(["poll"]).values(), fire, moment)


def test_progress_moves_forward_only(schedules, import_poll):
    last = now() - 10 * MINUTE
    import_poll(last - HOUR, 1)
    import_poll(last, 2)
    assert import_poll(last - HOUR, 1).changes == []
    poll = schedules.get("poll")
    assert (poll.next_run_at, poll.last_run_at, poll.run_count) == (last + HOUR, last, 2)


def test_a_run_that_we_sent_is_not_owed_again(schedules, import_poll):
    last = now() - 70 * MINUTE
    import_poll(last)
    run_what_is_due(schedules)
    assert import_poll(last).changes == []
    poll = schedules.get("poll")
    assert (poll.next_run_at, poll.run_count) == (last + 2 * HOUR, 2)


def test_run_immediately_is_owed_once(schedules, import_poll):
    last = now() - MINUTE
    import_poll(last, run_immediately=True)
    assert last < schedules.get("poll").next_run_at < last + 2 * MINUTE
    assert import_poll(last, run_immediately=True).changes == []


def test_a_trigger_changed_at_the_source_owes_nothing_of_the_old_one(schedules, import_poll):
    import_poll(now() - 9 * HOUR)
    last = now() - MINUTE
    import_poll(last, 9, interval={"every": 2, "period": "hours"})
    poll = schedules.get("poll")
    assert (poll.next_run_at, poll.pending) == (last + 2 * HOUR, 0)


def test_earlier_runs_count_against_the_limit(schedules, import_poll):
    import_poll(now() - 70 * MINUTE, 2, max_run_count=3)
    run_what_is_due(schedules)
    assert schedules.get("poll").state == "finished"
    assert import_poll(now() - 70 * MINUTE, 2, max_run_count=3).changes == []


def test_an_operators_pause_stands(schedules, import_poll):
    import_poll()
    schedules.pause("poll", "kiln is cold")
    for enabled in (True, False, True):
        import_poll(now(), enabled=enabled)
        assert schedules.get("poll").pause_reason == "kiln is cold"


def test_an_operators_resume_stands_and_revives_no_slot(schedules, import_poll):
    last = now() - 150 * MINUTE
    import_poll(last, enabled=False)
    schedules.resume("poll")
    assert import_poll(last, enabled=False).changes == []
    assert schedules.get("poll").next_run_at == last + 3 * HOUR


def test_the_sources_switch_is_followed(schedules, import_poll):
    for enabled, state in ((True, "active"), (False, "paused"), (True, "active")):
        import_poll(enabled=enabled)
        assert schedules.get("poll").state == state


@pytest.mark.parametrize("enabled", [True, False])
def test_a_file_takes_over_with_the_next_time_and_the_pause(
    schedules, import_poll, tmp_path, enabled
):
    last = now() - 10 * MINUTE
    import_poll(last, 7, enabled=enabled)
    path = tmp_path / "schedules.yaml"
    path.write_text("schedules: {poll: {task: kilns.poll, every: 60m, args: [1]}}")
    schedules.sync(path)
    poll = schedules.get("poll")
    assert (poll.source, poll.run_count, bool(poll.paused_by)) == (f"file:{path}", 7, not enabled)
    assert schedules.upcoming("poll", 1) == [last + HOUR]
    assert [conflict.name for conflict in import_poll(last, 7).conflicts] == ["poll"]


def test_an_import_prunes_nothing(schedules, import_poll):
    import_poll()
    import_poll(name="other")
    assert [each.name for each in schedules.list()] == ["other", "poll"]
