"""A message built ahead is the one that `apply_async` would make."""

import time
import uuid
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from celery import Task, signals
from celery.beat import BeatLazyFunc
from kombu import Exchange, Queue

from celery_mongo_beat.model import envelope
from tests.harness.messages import messages
from tests.harness.stepping import utc

ARGS = [{"a.b": 1, "$c": [None]}, datetime(2027, 1, 2, 3, 4, 5, 678901, UTC), b"\xff"]
KWARGS = {"id": uuid.UUID(int=7), "price": Decimal("1.10"), "ü": "\0"}
OURS = {envelope.SCHEDULE, envelope.SLOT, envelope.TOKEN, envelope.RUN, "celery_beat_task"}


def anything(*args, **kwargs):
    pass


def comparable(message):
    headers = {k: v for k, v in message.headers.items() if k not in OURS}
    properties = {k: v for k, v in message.properties.items() if k != "delivery_tag"}
    return headers, properties, message.args, message.kwargs


def step_until_claimed(beat, slot):
    """The beat has built, claimed and loaded what is due at `slot`, and has not sent it."""
    beat.clock.set(slot - timedelta(seconds=1))
    beat.engine.let_go()
    for _ in range(2):
        while not beat.engine.step():
            pass
        beat.clock.set(slot - timedelta(milliseconds=40))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"priority": 6, "headers": {"tenant": "x"}, "time_limit": 9, "shadow": "other"},
        {"queue": "topical"},
        {"link": {"task": "next", "args": [1]}, "ignore_result": True, "task_id": "fixed"},
        {"expires": datetime(2099, 1, 1, tzinfo=UTC), "eta": datetime(2098, 1, 1, tzinfo=UTC)},
    ],
)
@pytest.mark.parametrize("registered", [True, False])
def test_it_equals_a_direct_apply_async(make_app, start_beat, broker_url, options, registered):
    topical = Queue("topical", Exchange("events", "topic"), routing_key="a.b")
    app = make_app(task_queues=[Queue("celery"), topical])
    task = app.task(name="t", soft_time_limit=5, shared=False)(anything) if registered else None
    beat = start_beat(app=app)
    beat.schedules.add("a", task="t", args=ARGS, kwargs=KWARGS, options=options, at=utc("09:00"))
    step_until_claimed(beat, utc("09:00"))
    assert messages(broker_url) == []

    [run] = beat.run_for(1)
    direct = task.apply_async if task else lambda *a, **k: app.send_task("t", *a, **k)
    direct(ARGS, KWARGS, **{"task_id": run.id, **options})

    ours, theirs = messages(broker_url, options.get("queue", "celery"))
    if "expires" in options:
        assert int(ours.properties.pop("expiration")) >= int(theirs.properties.pop("expiration"))
    assert comparable(ours) == comparable(theirs)
    assert (ours.args, ours.kwargs) == (ARGS, KWARGS)
    assert (ours.headers[envelope.SCHEDULE], ours.headers[envelope.SLOT]) == (
        "a",
        "2027-03-01T09:00:00+00:00",
    )


def test_expiry_and_countdown_count_from_the_send(beat, broker_url):
    beat.schedules.add("a", task="t", at=utc("09:00"), options={"expires": "1m", "countdown": 10})
    step_until_claimed(beat, utc("09:00"))
    time.sleep(0.2)  # Real time must pass between building and sending.

    before = datetime.now(UTC) - timedelta(milliseconds=50)
    beat.run_for(1)

    [message] = messages(broker_url)
    for header, seconds in (("eta", 10), ("expires", 60)):
        counted_from = datetime.fromisoformat(message.headers[header]) - timedelta(seconds=seconds)
        assert before < counted_from <= datetime.now(UTC)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda s: s.pause("a"), []),
        (lambda s: s.pause_group("g"), []),
        (lambda s: s.remove("a"), []),
        (lambda s: s.update("a", cron="0 10 * * *"), []),
        (lambda s: s.update("a", args=["new"]), [["new"]]),
        (
            lambda s: (s.remove("a"), s.add("a", task="t", cron="0 9 * * *", args=["again"])),
            [["again"]],
        ),
    ],
)
def test_an_edit_between_the_claim_and_the_slot_is_honoured(
    beat, broker_url, database, edit, expected
):
    beat.schedules.add("a", task="t", cron="0 9 * * *", args=["old"], group="g")
    beat.schedules.add("neighbour", task="t", cron="0 9 * * *", queue="side")
    step_until_claimed(beat, utc("09:00"))
    assert database.celery_beat_schedules.count_documents({"lease": {"$gt": ""}}) == 2

    edit(beat.schedules)
    beat.run_for(1)

    assert [each.args for each in messages(broker_url)] == expected
    assert len(messages(broker_url, "side")) == 1
    assert database.celery_beat_schedules.count_documents({"lease": {"$gt": ""}}) == 0


@pytest.mark.parametrize("way", ["apply_async", "signal", "lazy"])
def test_the_apps_own_code_runs_at_the_send_and_only_for_what_is_sent(
    make_app, start_beat, request, way
):
    calls = []

    class Own(Task):
        def apply_async(self, args=None, *rest, **options):
            calls.append(args[0])
            return super().apply_async(args, *rest, **options)

    def receiver(body, **_):
        calls.append(body[0][0])

    if way == "signal":
        signals.before_task_publish.connect(receiver)
        request.addfinalizer(lambda: signals.before_task_publish.disconnect(receiver))
    argument = (lambda name: BeatLazyFunc(calls.append, name)) if way == "lazy" else str
    entries = {
        n: {"task": "t", "schedule": 3600, "args": [argument(n)]} for n in ("kept", "paused")
    }
    app = make_app(beat_schedule=entries)
    app.task(name="t", base=Own if way == "apply_async" else Task, shared=False)(anything)
    beat = start_beat(app=app)

    step_until_claimed(beat, utc("09:00"))
    beat.schedules.pause("paused")
    assert calls == []

    assert [run.name for run in beat.run_for(1)] == calls == ["kept"]


def test_a_schedule_that_is_made_again_has_new_task_ids(beat):
    ids = set()
    for _ in range(2):
        beat.schedules.add("a", task="t", at=utc("08:00"))
        ids |= {uuid.UUID(run.id) for run in beat.tick()}
        beat.schedules.remove("a")

    assert len(ids) == 2
