"""The project fixture, on Celery's own scheduler: a failure here is not the product's."""

import functools

import pytest
from celery.schedules import crontab

TICK = """
    @app.task(name="tick")
    def tick(number):
        note("tick", number=number)
"""
OFTEN = {"tick": {"task": "tick", "schedule": 0.2, "args": [7]}}


@pytest.fixture
def stock(project):
    return functools.partial(project, beat_scheduler=None, mongo_beat_url=None)


def test_a_beat_sends_to_a_worker_that_can_be_killed_and_restarted(stock):
    p = stock(TICK, beat_schedule=OFTEN)
    beat = p.beat()
    worker = p.worker()

    first = p.wait_for_notes("tick", 1)[0]
    assert (first["number"], first["retries"], first["pid"]) == (7, 0, worker.process.pid)
    assert first["delivery_info"]["routing_key"] == "celery"
    worker.assert_log_exists(first["id"])
    beat.assert_log_exists("Sending due task tick")
    assert p.setup.worker == worker
    assert p.setup.ready(control=True)

    worker.kill()
    before = len(p.notes())
    worker.restart()
    assert p.wait_for_notes("tick", before + 1)[-1]["pid"] == worker.process.pid != first["pid"]


def test_messages_are_read_oldest_first_and_outlast_a_broker_restart(stock, own_redis):
    p = stock(broker_url=own_redis.url)
    sent = [p.app.send_task("tick", [n], {"k": n}, priority=n // 2 * 9).id for n in range(3)]

    p.setup.broker.restart()

    assert [(m.id, m.args, m.kwargs) for m in p.messages()] == [
        (sent[n], [n], {"k": n}) for n in range(3)
    ]


def test_a_rewrite_keeps_the_settings_that_it_does_not_name(stock):
    nightly = {"tick": {"task": "tick", "schedule": crontab(0, 3)}}
    p = stock(TICK, beat_schedule=nightly, task_default_queue="old", timezone="Asia/Tokyo")

    p.rewrite("note('deploy', zone=app.conf.timezone)", task_default_queue=None)

    assert p.celery("report").returncode == 0
    assert [note["zone"] for note in p.notes("deploy")] == ["Asia/Tokyo"]
    assert p.app.conf.task_default_queue == "celery"


def test_a_worker_that_cannot_start_fails_with_its_log(stock):
    with pytest.raises(RuntimeError, match="broken deploy"):
        stock("raise ValueError('broken deploy')").worker()
