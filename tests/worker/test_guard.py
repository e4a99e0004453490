"""Workers drop a second copy of a run, and nothing else."""

import json
import sys
from datetime import UTC, datetime

import pytest
import redis

from celery_mongo_beat import Schedules
from celery_mongo_beat.model.envelope import TOKEN
from celery_mongo_beat.testing import SteppedBeat
from devtools.process import Process
from devtools.waiting import wait_for

TASKS = """
    from pymongo import monitoring

    class Commands(monitoring.CommandListener):
        def started(self, event):
            note("mongo", command=event.command_name)
        def succeeded(self, event): ...
        def failed(self, event): ...

    monitoring.register(Commands())

    @app.task(name="t", bind=True, track_started=True)
    def t(self, label="ran", then=None):
        note(label)
        if then:
            t.apply_async([then], headers=self.request.headers)
        return label
"""


def send_once(p, **keys):
    with SteppedBeat(p.app) as beat:
        beat.schedules.add("a", task="t", at=datetime(2020, 1, 1, tzinfo=UTC), **keys)
        beat.tick()


def queued_run(p, **keys):
    """The raw message of a run that no worker has taken."""
    send_once(p, **keys)
    with redis.Redis.from_url(p.settings["broker_url"]) as client:
        return json.loads(client.lindex("celery", 0))


def push(p, message, **headers):
    message = {**message, "headers": message["headers"] | headers}
    message["properties"] = message["properties"] | {"delivery_tag": "another"}
    with redis.Redis.from_url(p.settings["broker_url"]) as client:
        client.lpush("celery", json.dumps(message))


def drain(p):
    """Returns when the worker has dealt with all that was queued."""
    p.app.send_task("t", ["last"])
    p.wait_for_notes("last")


@pytest.mark.parametrize("pool", ["prefork", "threads", "solo"])
@pytest.mark.parametrize("options", [{}, {"task_id": "my-own-id"}])
def test_a_copy_is_dropped_and_the_first_result_stays(project, broker_url, pool, options):
    p = project(TASKS, result_backend=broker_url)
    message = queued_run(p, options=options)
    push(p, message, **{TOKEN: "another send"})

    worker = p.worker(pool=pool)

    worker.assert_log_exists("Dropped a copy")
    result = p.app.AsyncResult(message["headers"]["id"])
    assert wait_for(result.successful)
    assert (result.result, len(p.notes("ran"))) == ("ran", 1)


def test_a_redelivery_is_not_a_copy(project):
    p = project(TASKS, task_acks_late=True)
    push(p, queued_run(p), redelivered=True)

    p.worker()

    assert len(p.wait_for_notes("ran", 2)) == 2


def test_a_scheduled_run_costs_two_round_trips_and_another_task_none(project):
    p = project(TASKS)
    p.worker()
    drain(p)
    assert p.notes("mongo") == []

    send_once(p, kwargs={"then": "with copied headers"})

    p.wait_for_notes("with copied headers")
    connecting, *commands = (note["command"] for note in p.notes("mongo"))
    assert (connecting, commands) == ("ping", ["findAndModify", "update"])


def test_install_guards_a_worker_that_the_celery_command_did_not_start(project):
    start = """
    if __name__ == "__main__":
        from celery_mongo_beat import install
        install(app)
        app.Worker(pool_cls="solo", without_mingle=True).start()
    """
    p = project(TASKS + start)
    send_once(p)

    with Process(
        [sys.executable, "proj.py"], p.folder / "own.log", cwd=p.folder, env={"C_FORCE_ROOT": "1"}
    ):
        assert wait_for(lambda: Schedules(p.app).history(state="succeeded"))


def test_a_worker_consumes_exactly_its_apps_queues(project):
    scope = {"mongo_beat_queues": ["billing", "billing-retries"], "task_default_queue": "billing"}
    p = project(TASKS, **scope)
    for queue in ("celery", "billing", "billing-retries"):
        p.app.send_task("t", [queue], queue=queue)

    p.worker()

    p.wait_for_notes("billing")
    p.wait_for_notes("billing-retries")
    assert len(p.messages("celery")) == 1
    refused = p.celery("worker", "-Q", "billing,shop")
    assert refused.returncode == 1
    assert "-Q: 'shop' is not in mongo_beat_queues" in refused.stderr
