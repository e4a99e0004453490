"""A running beat sees changes without a restart."""

from datetime import UTC, datetime
from urllib.request import urlopen

from celery_mongo_beat import Schedules
from devtools.ports import reserved_port
from devtools.waiting import wait_for


def yaml(*names):
    return "schedules:\n" + "".join(f"  {n}: {{task: {n}, every: 200ms}}\n" for n in names)


def declared(p):
    return [each.name for each in Schedules(p.app).list()]


def test_changes_through_the_api(project):
    p = project(result_expires=0)
    p.beat().assert_log_exists("Schedules: 0 unchanged")
    schedules = Schedules(p.app)

    schedules.add("a", task="t", every=0.2, queue="first")
    assert p.wait_for_messages(2, "first")
    schedules.update("a", queue="second")
    assert p.wait_for_messages(2, "second")
    schedules.pause("a")
    task_id = schedules.run_now("a")

    assert wait_for(lambda: p.messages("second")[-1].id == task_id)


def test_an_edited_file_is_synced_and_a_broken_one_changes_nothing(project):
    p = project(mongo_beat_files=["*.yaml"], result_expires=0)
    file = p.folder / "a.yaml"
    file.write_text(yaml("a"))
    beat = p.beat()
    p.wait_for_messages()

    file.write_text(yaml("b") + "  c: {task: t, crn: x}\n")
    beat.assert_log_exists("a.yaml:3")
    p.wait_for_messages(len(p.messages()) + 2)
    assert declared(p) == ["a"]

    file.write_text(yaml("b"))
    (p.folder / "more.yaml").write_text(yaml("c"))
    assert wait_for(lambda: declared(p) == ["b", "c"])


def test_a_config_map_swap_is_synced(project):
    p = project(mongo_beat_files=["schedules.yaml"], result_expires=0)

    def publish(version):
        (p.folder / version).mkdir()
        (p.folder / version / "schedules.yaml").write_text(yaml(version))
        (p.folder / "..new").symlink_to(version)
        (p.folder / "..new").replace(p.folder / "..data")

    publish("v1")
    (p.folder / "schedules.yaml").symlink_to("..data/schedules.yaml")
    p.beat()
    wait_for(lambda: declared(p) == ["v1"])

    publish("v2")

    assert wait_for(lambda: declared(p) == ["v2"])


def test_a_start_with_a_missing_file_keeps_its_schedules_and_a_dropped_one_prunes(
    start_beat, tmp_path
):
    files = [tmp_path / f"{name}.yaml" for name in "ab"]
    for file in files:
        file.write_text(yaml(file.stem))
    start_beat(mongo_beat_files=files).close()
    files[1].unlink()

    with start_beat("08:01", mongo_beat_files=files) as beat:
        assert {run.name for run in beat.tick()} == {"a", "b"}

    assert [run.name for run in start_beat("08:02", mongo_beat_files=files[:1]).tick()] == ["a"]


def test_a_burst_is_one_log_line_and_shows_in_the_metrics(project):
    with reserved_port() as port:
        p = project(mongo_beat_metrics_port=port)
        Schedules(p.app).add_many(
            {f"s{n}": {"task": "t", "at": datetime.now(UTC).date()} for n in range(300)}
        )
        beat = p.beat()

        beat.assert_log_exists("Sent 300 runs")
        with urlopen(f"http://127.0.0.1:{port}/metrics") as reply:
            metrics = reply.read().decode()

    assert "Sending due task" not in beat.logs()
    for line in ("runs_sent_total", "lateness_seconds_count"):
        assert f'mongo_beat_{line}{{app="proj"}} 300.0' in metrics
    assert 'mongo_beat_overdue_schedules{app="proj"} 0.0' in metrics
    assert "mongo_beat_tick_age_seconds" in metrics
    assert "s299" not in metrics
