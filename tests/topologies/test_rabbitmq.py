"""RabbitMQ, with classic and quorum queues and no transport option set."""

import uuid

import kombu
import pytest
from kombu import Exchange, Queue

from celery_mongo_beat import Schedules
from devtools.rabbitmq import RabbitMQ
from devtools.waiting import wait_for
from tests.topologies.metronome import PATIENCE, TICK, Metronome

pytestmark = [pytest.mark.slow, pytest.mark.timeout(400)]

REPORTING = """
    from celery_mongo_beat import current_run

    @app.task(name="report", bind=True)
    def report(self, *args, **kwargs):
        run = current_run()
        facts = dict(run=run.id, name=run.name, slot=run.slot.isoformat(), cause=run.cause)
        note("report", args=args, kwargs=kwargs, headers=self.request.headers, **facts)
"""

RETRYING = """
    from celery_mongo_beat import current_run, retry_in_queue

    @retry_in_queue(app.conf.task_queues[1].name)
    @app.task(name="flaky", bind=True, autoretry_for=(TimeoutError,), default_retry_delay=1)
    def flaky(self):
        note("try", run=current_run().id, worker=self.request.hostname)
        if self.request.retries < 2:
            raise TimeoutError
"""


@pytest.fixture(scope="module")
def rabbitmq():
    with RabbitMQ() as server:
        yield server


@pytest.fixture(params=["classic", "quorum"])
def new_queue(request):
    def make(exchange=None, key=None, **arguments):
        name = f"q-{uuid.uuid4().hex[:8]}"
        arguments = {f"x-{k.replace('_', '-')}": value for k, value in arguments.items()}
        arguments["x-queue-type"] = request.param
        return Queue(name, exchange or Exchange(name), key or name, queue_arguments=arguments)

    return make


@pytest.fixture
def on_queues(rabbitmq, project):
    def make(code, *queues, **settings):
        settings |= {"task_queues": queues, "task_default_queue": queues[0].name}
        return project(code, broker_url=rabbitmq.url, **settings)

    return make


def waiting_in(rabbitmq, queue):
    with kombu.Connection(rabbitmq.url) as connection:
        try:
            return queue(connection).queue_declare(passive=True).message_count
        except connection.channel_errors:
            return 0


def test_arguments_headers_and_the_run_arrive_intact(on_queues, new_queue):
    p = on_queues(REPORTING, new_queue())
    p.beat()
    p.worker()
    schedules = Schedules(p.app)
    message = {"args": [1, "ü"], "kwargs": {"a.b": None}}
    headers = {"tenant": "köln"}
    schedules.add("größe/1", task="report", every="1s", options={"headers": headers}, **message)

    seen = p.wait_for_notes("report", 1, PATIENCE)[0]

    record = wait_for(lambda: schedules.history("größe/1", state="succeeded"))[-1]
    assert seen.items() >= (message | {"name": "größe/1", "cause": "trigger"}).items()
    assert seen["id"] == seen["run"] == record.id
    assert seen["slot"] == seen["headers"]["mongo_beat_slot"] == record.slot.isoformat()
    assert seen["headers"].items() >= (headers | {"mongo_beat_schedule": "größe/1"}).items()


def test_each_slot_runs_once_across_a_broker_restart_and_a_crash(rabbitmq, on_queues, new_queue):
    queue = new_queue()
    p = on_queues(TICK, queue)
    p.beat()
    p.beat()
    metronome = Metronome(p, count=2)

    # In this order: a quorum queue that is killed seconds after it was made may never come back.
    for fault in (rabbitmq.stop, rabbitmq.kill):
        # With no worker yet, these must outlast the fault in the queue.
        enough = waiting_in(rabbitmq, queue) + 4
        wait_for(lambda enough=enough: waiting_in(rabbitmq, queue) > enough, PATIENCE)
        fault()
        rabbitmq.start()
    p.worker()

    metronome.assert_each_slot_ran_once()


def test_a_refused_message_is_not_taken_as_sent_and_goes_out_later(on_queues, new_queue):
    p = on_queues(TICK, new_queue(max_length=5, overflow="reject-publish"))
    beat = p.beat()
    metronome = Metronome(p, count=2)

    beat.assert_log_exists("the broker refused a message", timeout=PATIENCE)
    # A quorum queue may take one more than its limit.
    assert len(metronome.schedules.history(state="sent")) <= 6
    p.worker()

    metronome.assert_each_slot_ran_once()


def test_a_full_queue_does_not_hold_up_another(on_queues, new_queue):
    full = new_queue(max_length=1, overflow="reject-publish")
    p = on_queues(TICK, new_queue(), full)
    beat = p.beat()
    p.worker("-Q", p.settings["task_default_queue"])
    Schedules(p.app).add("stuck", task="tick", every=0.5, queue=full.name)
    beat.assert_log_exists("the broker refused a message", timeout=PATIENCE)

    metronome = Metronome(p)
    for _ in range(5):
        metronome.catch_up()

    assert set(metronome.executions().values()) == {1}


def test_a_deleted_queue_is_declared_again(rabbitmq, on_queues, new_queue):
    queue = new_queue()
    p = on_queues(REPORTING, queue)
    p.beat()
    schedules = Schedules(p.app)
    schedules.add("report", task="report")
    schedules.run_now("report")
    wait_for(lambda: waiting_in(rabbitmq, queue), PATIENCE)

    with kombu.Connection(rabbitmq.url) as connection:
        queue(connection).delete()
    run_id = schedules.run_now("report")

    wait_for(lambda: waiting_in(rabbitmq, queue), 30, "the second run to reach a new queue")
    p.worker()
    assert [note["id"] for note in p.wait_for_notes("report")] == [run_id]


@pytest.mark.parametrize("kind", ["direct", "topic"])
def test_a_retry_reaches_its_own_queue_only(on_queues, new_queue, kind):
    exchange = Exchange(f"x-{uuid.uuid4().hex[:8]}", kind)
    main = new_queue(exchange, "jobs.#" if kind == "topic" else "jobs.first")
    retries = new_queue(exchange, "jobs.again")
    route = {"exchange": exchange.name, "routing_key": "jobs.first"}
    p = on_queues(RETRYING, main, retries, task_routes={"flaky": route})
    p.beat()
    first, again = (p.worker("-Q", queue.name).hostname() for queue in (main, retries))
    schedules = Schedules(p.app)
    schedules.add("flaky", task="flaky")

    run_id = schedules.run_now("flaky")

    [record] = wait_for(lambda: schedules.history("flaky", state="succeeded"), 30)
    assert record.retries == 2
    tries = [(note["run"], note["worker"]) for note in p.notes("try")]
    assert tries == [(run_id, first), (run_id, again), (run_id, again)]


@pytest.mark.parametrize("kind", ["direct", "topic"])
def test_a_countdown_is_kept(on_queues, new_queue, kind):
    """For a quorum queue on a topic exchange, Celery has the broker hold the message."""
    p = on_queues(REPORTING, new_queue(Exchange(f"x-{uuid.uuid4().hex[:8]}", kind)))
    p.worker()
    p.beat()
    schedules = Schedules(p.app)
    schedules.add("later", task="report", options={"countdown": 2})

    run_id = schedules.run_now("later")

    [record] = wait_for(lambda: schedules.history("later", state="succeeded"), 30)
    assert [note["run"] for note in p.notes("report")] == [run_id]
    assert (record.started_at - record.slot).total_seconds() >= 2


def test_an_event_that_nobody_listens_for_is_not_a_refusal(on_queues, new_queue):
    p = on_queues(TICK, new_queue(), task_send_sent_event=True)
    beat = p.beat()
    p.worker()

    Metronome(p, count=2).assert_each_slot_ran_once()

    beat.assert_log_does_not_exist("Cannot send")


def test_a_message_that_no_queue_takes_puts_only_its_schedule_in_error(on_queues, new_queue):
    queue = new_queue()
    p = on_queues(TICK, queue)
    p.beat()
    p.worker()
    metronome = Metronome(p, count=2)
    nowhere = {"exchange": queue.exchange.name, "routing_key": "nowhere"}
    metronome.schedules.add("astray", task="tick", every=0.5, options=nowhere)

    error = wait_for(lambda: metronome.schedules.get("astray").error, 30)

    assert "no queue took" in error
    assert metronome.schedules.history("astray", state="sent") == []
    metronome.catch_up()
    metronome.schedules.remove("astray")
    metronome.assert_each_slot_ran_once()
