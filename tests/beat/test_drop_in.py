"""A working project changes two settings, and its entries run as before."""

import pytest

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for

TASKS = """
    from datetime import timedelta
    from celery import Task
    from celery.beat import BeatLazyFunc
    from celery.schedules import BaseSchedule, crontab, schedule, solar

    @app.task(name="tick")
    def tick(label, **facts):
        note(label, **facts)
"""

EVERY_KIND = (
    TASKS
    + """
    class Thrice(BaseSchedule):
        answers = 0
        def is_due(self, last_run_at):
            assert last_run_at.tzinfo
            self.answers += 1
            return self.answers in (2, 4, 6), 0.1

    class Stamped(Task):
        def apply_async(self, args=None, kwargs=None, **options):
            return super().apply_async(args, {**kwargs, "stamp": "mine"}, **options)

    @app.task(name="stamped", base=Stamped)
    def stamped(stamp):
        note("overridden", stamp=stamp)

    app.conf.task_routes = {"routed": {"queue": "side"}}

    @app.task(name="routed")
    def routed():
        note("routed")

    def entry(when, label, **more):
        return {"task": "tick", "schedule": when, "args": (label,), **more}

    app.conf.beat_schedule = {
        "number": entry(0.3, "number"),
        "timedelta": entry(timedelta(seconds=0.3), "timedelta"),
        "object": entry(schedule(0.3), "object", options={"expires": 60, "priority": 3}),
        "relative": entry(timedelta(seconds=1), "relative", relative=True),
        "custom": entry(Thrice(), "custom"),
        "lazy": entry(0.3, "lazy", kwargs={"at": BeatLazyFunc(time.time)}),
        "overridden": {"task": "stamped", "schedule": 0.3},
        "routed": {"task": "routed", "schedule": 0.3},
        "nightly": entry(crontab(0, 3), "nightly"),
        "sunset": entry(solar("sunset", 52.5, 13.4), "sunset"),
    }

    @app.on_after_finalize.connect
    def add_more(sender, **_):
        sender.add_periodic_task(0.3, tick.s("added"), name="added")
        sender.add_periodic_task(0.3, tick.s("unnamed", filler="x" * 900))
"""
)

OFTEN = {"tick": {"task": "tick", "schedule": 0.2, "args": ["tick"]}}


def test_every_kind_of_entry_runs(project):
    p = project(EVERY_KIND)
    p.beat()
    p.worker("-Q", "celery,side")

    for label in ("number", "timedelta", "object", "relative", "added", "unnamed"):
        assert p.wait_for_notes(label, 2)
    assert len({note["at"] for note in p.wait_for_notes("lazy", 2)}) > 1
    assert p.wait_for_notes("overridden")[0]["stamp"] == "mine"
    assert p.wait_for_notes("routed")[0]["delivery_info"]["routing_key"] == "side"
    assert p.notes("object")[0]["delivery_info"]["priority"] == 3
    p.wait_for_notes("custom", 3)
    p.wait_for_notes("number", len(p.notes("number")) + 3)
    assert len(p.notes("custom")) == 3

    schedules = Schedules(p.app)
    assert schedules.get("nightly").next_run_at.hour == 3
    assert schedules.get("sunset").next_run_at
    assert schedules.get("routed").queue == "side"
    assert schedules.get("celery.backend_cleanup").next_run_at.hour == 4
    assert schedules.count(state="error") == 0
    assert {run.slot.microsecond for run in schedules.history("relative")} == {0}


def test_the_scheduler_can_be_named_on_the_command_line(project):
    p = project(TASKS, beat_schedule=OFTEN, beat_scheduler=None)
    p.beat("-S", "mongo")
    p.worker()

    p.wait_for_notes("tick")
    assert wait_for(lambda: Schedules(p.app).history(state="succeeded"))


def test_a_worker_can_embed_the_beat(project):
    p = project(TASKS, beat_schedule=OFTEN)
    worker = p.worker("-B", pool="prefork")

    assert len({note["id"] for note in p.wait_for_notes("tick", 3)}) >= 3
    worker.kill("SIGTERM")
    assert worker.process.wait() == 0


def test_beat_answers_celerys_ping(project):
    p = project(TASKS, beat_schedule=OFTEN, beat_enable_remote_control=True)
    p.beat()

    [reply] = wait_for(lambda: p.app.control.ping(timeout=1, limit=1))
    assert list(reply.values()) == [{"ok": "pong"}]


def test_the_banner_and_the_log_hold_no_password(project):
    p = project(
        mongo_beat_url="mongodb://someone:s3cr%2Ft@127.0.0.1:1/jobs?serverSelectionTimeoutMS=50"
    )
    beat = p.beat()

    beat.assert_log_exists("Cannot send, and will keep trying")
    assert "mongodb://127.0.0.1:1/jobs" in beat.logs()
    assert "s3cr" not in beat.logs()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mongo_beat_url": None}, "mongo_beat_url is not set"),
        ({"mongo_beat_lock_tll": 5}, "did you mean 'mongo_beat_lock_ttl'?"),
        (
            {"mongo_beat_queues": ["other"]},
            "task_default_queue: 'celery' is not in mongo_beat_queues",
        ),
    ],
)
@pytest.mark.parametrize("command", ["beat", "worker"])
def test_a_wrong_setting_stops_the_start(project, command, settings, message):
    result = project(**settings).celery(command)

    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"task": "t", "cron": "0 0 30 2 *"}, "never occurs"),
        ({"task": "t", "shedule": 5}, "bad.schedule: is required"),
    ],
)
def test_a_wrong_entry_stops_the_start(project, entry, message):
    result = project(beat_schedule={"bad": entry}).celery("beat")

    assert result.returncode == 1
    assert message in result.stderr
