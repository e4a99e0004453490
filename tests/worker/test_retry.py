import pytest
from kombu import Exchange, Queue

from celery_mongo_beat import ValidationError, retry_in_queue

TASKS = """
    from celery import shared_task
    from celery_mongo_beat import retry_in_queue

    def attempt(task):
        note(task.name, worker=task.request.hostname)
        if not task.request.retries:
            raise TimeoutError

    AUTO = dict(bind=True, autoretry_for=(TimeoutError,), default_retry_delay=0)

    @retry_in_queue("retries")
    @app.task(name="above", **AUTO)
    def above(self): attempt(self)

    @app.task(name="below", **AUTO)
    @retry_in_queue("retries")
    def below(self): attempt(self)

    @retry_in_queue("retries")
    @shared_task(name="above-shared", **AUTO)
    def above_shared(self): attempt(self)

    @shared_task(name="below-shared", **AUTO)
    @retry_in_queue("retries")
    def below_shared(self): attempt(self)

    @retry_in_queue("retries")
    @app.task(name="by-hand", bind=True)
    def by_hand(self):
        try:
            attempt(self)
        except TimeoutError:
            raise self.retry(countdown=0)

    @retry_in_queue
    @app.task(name="bare", **AUTO)
    def bare(self): attempt(self)

    assert not app.finalized
"""

PINNED = ["above", "below", "above-shared", "below-shared", "by-hand"]


def workers_of(p, task):
    return [note["worker"] for note in p.wait_for_notes(task, 2)]


@pytest.mark.parametrize("kind", ["direct", "topic"])
def test_retries_land_in_the_pinned_queue_whatever_the_route_says(project, kind):
    exchange = Exchange("work", kind)
    p = project(
        TASKS,
        task_queues=[Queue(n, exchange, routing_key=f"to.{n}") for n in ("main", "retries")],
        task_routes={"*": {"queue": "main", "exchange": "work", "routing_key": "to.main"}},
        task_default_queue="main",
    )
    main, retries = p.worker("-Q", "main", wait=False), p.worker("-Q", "retries")

    for task in PINNED:
        p.app.send_task(task)
    p.app.send_task("bare", queue="retries", exchange="work", routing_key="to.retries")

    for task in PINNED:
        assert workers_of(p, task) == [main.hostname(), retries.hostname()]
    assert workers_of(p, "bare") == [retries.hostname()] * 2


def test_the_first_send_goes_there_too_if_nothing_else_routes_it(project):
    entries = {name: {"task": name, "schedule": 0.5} for name in ("above", "below", "bare")}
    p = project(TASKS, beat_schedule=entries, task_routes={"below": "routed"})
    p.beat()

    queues = {"retries": "above", "routed": "below", "celery": "bare"}
    for queue, task in queues.items():
        assert {each.task for each in p.wait_for_messages(1, queue)} == {task}


def test_a_pin_outside_the_apps_queues_is_refused(project):
    result = project(TASKS, mongo_beat_queues=["celery"]).celery("worker")

    assert result.returncode == 1
    assert "retry_in_queue of task" in result.stderr


def test_a_queue_needs_a_name():
    with pytest.raises(ValidationError, match="expected a queue's name"):
        retry_in_queue("")
