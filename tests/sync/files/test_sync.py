from datetime import timedelta

import pytest

from tests.sync.files.support import START, problems

HOUR = timedelta(hours=1)
TWO = "schedules:\n  a: {task: t, every: 1h}\n  b: {task: t, every: 2h}\n"
CLOSED = "calendars:\n  closed: {weekdays: %s}\n"
DAILY = "schedules:\n  a: {task: t, cron: 0 9 * * *, calendar: closed}\n"


def slots(site, name):
    return {cursor.trigger: cursor.slot for cursor in site.stored(name).cursors}


def test_it_adds_updates_and_prunes_its_own_source_only(site):
    site.schedules.add("by-api", task="t")
    site.sync("schedules: {other: {task: t}}", "other.yaml")
    site.sync(TWO)
    plan = site.sync("schedules: {a: {task: u, every: 1h}, c: {task: t}}")
    assert plan.summary() == "1 added, 1 updated, 1 removed, 0 unchanged"
    assert site.names() == ["a", "by-api", "c", "other"]
    site.sync("schedules: {}")
    assert site.names() == ["by-api", "other"]


def test_reordering_writes_nothing(site):
    site.sync("""
    schedules:
      a: {task: t, kwargs: {x: 1, y: 2}, triggers: {p: {every: 1h}, q: {every: 2h, priority: 1}}}
      b: {task: t, every: 60}
    """)
    before = site.documents()
    site.wait(minutes=10)
    plan = site.sync("""
    schedules:
      b: {every: 1m, task: t}
      a: {triggers: {q: {priority: 1, every: 2h}, p: {every: 1h}}, kwargs: {y: 2, x: 1}, task: t}
    """)
    assert (plan.in_sync, plan.unchanged) == (True, 2)
    assert site.documents() == before


def test_a_dry_run_tells_each_field_and_writes_nothing(site):
    site.sync(TWO)
    before = site.documents()
    [change] = site.sync(TWO.replace("2h", "3h"), dry_run=True).changes
    assert (change.name, change.differences) == ("b", [("every", "2h", "3h")])
    assert site.documents() == before


def test_changing_one_trigger_leaves_the_other_alone(site):
    text = "schedules: {a: {task: t, triggers: {p: {every: 1h}, q: {every: %s}}}}"
    site.sync(text % "2h")
    site.wait(minutes=10)
    site.sync(text % "3h")
    assert slots(site, "a") == {"p": START + HOUR, "q": site.now() + 3 * HOUR}


def test_a_new_description_is_saved_and_moves_nothing(site):
    site.sync(TWO)
    site.wait(minutes=10)
    site.sync(TWO.replace("every: 1h", "every: 1h, description: hourly"))
    info = site.schedules.get("a")
    assert (info.description, info.next_run_at) == ("hourly", START + HOUR)


@pytest.mark.parametrize(("misfire", "owed"), [("once", 1), ("all", 2), ("skip", 0)])
def test_slots_owed_by_a_replaced_trigger_follow_the_misfire_rule(site, misfire, owed):
    text = f"schedules: {{a: {{task: t, misfire: {misfire}, every: %s}}}}"
    site.sync(text % "1h")
    site.wait(hours=2, minutes=30)
    site.sync(text % "1d")
    assert site.schedules.get("a").pending == owed
    assert bool(site.schedules.history("a", state="skipped")) == (owed < 2)


def test_an_operators_pause_survives(site):
    site.sync(TWO)
    site.schedules.pause("a")
    assert site.sync(TWO).in_sync
    for keys in ("every: 3h", "every: 3h, paused: true", "every: 3h, paused: false"):
        site.sync(TWO.replace("every: 1h", keys))
        assert site.schedules.get("a").state == "paused"


def test_renamed_from_keeps_state_and_history(site):
    site.sync(TWO)
    site.schedules.pause("a")
    site.wait(minutes=90)
    site.schedules.resume("a")
    old = site.stored("a")
    renamed = TWO.replace("a: {", "z: {renamed_from: [first, a], ")
    assert site.sync(renamed).names("rename") == ["z"]
    assert site.names() == ["b", "z"]
    assert (site.stored("z").uid, site.stored("z").cursors) == (old.uid, old.cursors)
    assert [run.slot for run in site.schedules.history("z")] == [START + HOUR]
    assert site.sync(renamed).in_sync


def test_a_child_of_another_source_is_neither_renamed_nor_pruned(site):
    site.sync(TWO)
    site.schedules.add("parent", task="t", then="a")
    [found] = problems(site.sync, TWO.replace("a: {", "z: {renamed_from: a, "))
    assert "schedules.z.renamed_from: 'parent' still runs 'a'" in found
    assert [each.name for each in site.sync("schedules: {}").conflicts] == ["a"]
    assert site.names() == ["a", "parent"]


def test_moving_between_files_keeps_state(site):
    files = [site.write(TWO, "one.yaml"), site.write("schedules: {}", "two.yaml")]
    site.schedules.sync(*files)
    site.wait(minutes=10)
    site.write("schedules: {}", "one.yaml")
    site.write(TWO, "two.yaml")
    site.schedules.sync(*files)
    info = site.schedules.get("a")
    assert (info.source, info.next_run_at) == (f"file:{files[1]}", START + HOUR)


def test_another_working_directory_is_the_same_source(site, monkeypatch):
    path = site.write(TWO, "conf/schedules.yaml")
    site.schedules.sync(path)
    before = site.documents()
    for folder, name in ((site.folder, "conf/schedules.yaml"), (path.parent, "../conf/*.yaml")):
        monkeypatch.chdir(folder)
        assert site.schedules.sync(name).in_sync
    assert site.documents() == before


def test_another_checkout_is_no_drift_and_takes_the_source_on(site):
    site.sync(CLOSED % "sun" + TWO, "release-1/schedules.yaml")
    site.wait(minutes=10)
    assert site.sync(CLOSED % "sun" + TWO, "release-2/schedules.yaml").in_sync
    assert site.schedules.get("a").next_run_at == START + HOUR
    site.sync("schedules: {}", "release-2/schedules.yaml")
    assert (site.names(), site.schedules.calendars()) == ([], {})


def test_an_unrelated_file_of_the_same_name_is_another_source(site):
    site.sync(TWO, "billing/schedules.yaml")
    site.sync("schedules: {c: {task: t}}", "reports/schedules.yaml")
    assert site.names() == ["a", "b", "c"]


def test_an_interrupted_sync_is_completed_by_the_next(site):
    def interrupt(done, total):
        if done:
            raise KeyboardInterrupt

    site.sync(TWO)
    text = "schedules:\n" + "".join(f"  s{n}: {{task: t}}\n" for n in range(5001))
    with pytest.raises(KeyboardInterrupt):
        site.sync(text, progress=interrupt)
    assert site.sync(text).summary() == "1 added, 2 removed, 5,000 unchanged"
    assert site.schedules.count() == 5001


def test_the_lock_is_held_while_it_writes(site, database):
    held = []
    site.sync(TWO, progress=lambda *_: held.extend(database["celery_beat_locks"].distinct("_id")))
    assert held
    assert all("sync" in name for name in held)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("", 1),
        ("schedules:\n  c: {task: t}\n  d: {task: t, every: often}", 3),
        ("schedules:\n  c: {task: t}\n  d:\n    task: t\n    then: nobody", 5),
        ("schedules:\n  c: {task: t}\n  d:\n    task: t\n    cron: 0 0 30 2 *", 5),
        ("schedules:\n  c: {task: celery.map}", 2),
    ],
)
def test_a_file_with_any_error_changes_nothing(site, text, line):
    site.sync(TWO)
    before = site.documents()
    [found] = problems(site.sync, text)
    assert f"schedules.yaml:{line}: " in found
    assert site.documents() == before


def test_a_missing_file_removes_nothing(site):
    site.sync(TWO)
    (path := site.folder / "schedules.yaml").unlink()
    assert problems(site.schedules.sync, path) == [f"{path}: no such file"]
    assert site.names() == ["a", "b"]


def test_a_file_may_hold_only_calendars_unless_it_had_schedules(site):
    assert site.sync(CLOSED % "sun").summary() == "1 calendars changed, 0 unchanged"
    site.sync(CLOSED % "sun" + TWO)
    [found] = problems(site.sync, CLOSED % "sun")
    assert "`schedules: {}`" in found


def test_a_name_of_another_source_is_reported_until_adopted(site):
    site.schedules.add("a", task="theirs")
    [conflict] = site.sync(TWO).conflicts
    assert "'a' belongs to the API" in str(conflict)
    assert (site.schedules.get("a").task, site.names()) == ("theirs", ["a", "b"])
    assert not site.sync(TWO, adopt=True).conflicts
    assert site.schedules.get("a").task == "t"


def test_a_queue_filter_bounds_the_sync(site):
    text = "defaults: {task: t, queue: %s}\nschedules: {%s: {}}"
    site.with_settings(mongo_beat_queues=["theirs"]).sync(text % ("theirs", "a"))
    ours = site.with_settings(mongo_beat_queues=["ours"])
    ours.sync(text % ("ours", "b"))
    assert site.names() == ["a", "b"]
    [conflict] = ours.sync(text % ("ours", "a"), adopt=True).conflicts
    assert "outside mongo_beat_queues" in conflict.reason
    [found] = problems(ours.sync, text % ("theirs", "c"))
    assert "schedules.yaml:1: schedules.c.queue: " in found


def test_a_changed_calendar_moves_every_schedule_that_uses_it(site):
    site.sync(CLOSED % "sun" + DAILY)
    for name in ("by-api", "mirrored"):
        site.schedules.add(name, task="t", cron="0 9 * * *", calendar="closed")
    text = CLOSED % "mon" + DAILY + "  mirrored: {task: t, cron: 0 9 * * *, calendar: closed}"
    site.sync(text)
    assert [each.next_run_at for each in site.schedules.list()] == [START + 25 * HOUR] * 3
    assert site.schedules.get("mirrored").source == "api"
    assert site.sync(text).in_sync


def test_a_calendar_goes_only_when_nothing_uses_it(site):
    site.sync(CLOSED % "sun" + DAILY)
    assert "no longer declared" in problems(site.sync, DAILY)[0]
    site.schedules.add("by-api", task="t", every=60, calendar="closed")
    assert [each.name for each in site.sync("schedules: {}").conflicts] == ["closed"]
    site.schedules.remove("by-api")
    site.sync("schedules: {}")
    assert site.schedules.calendars() == {}
