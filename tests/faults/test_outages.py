"""MongoDB or the broker restarts, is down at the start, or stops answering."""

from contextlib import suppress
from datetime import UTC, datetime
from signal import SIGSTOP

import pytest

from celery_mongo_beat import Schedules, StoreError
from celery_mongo_beat.health import check_health
from devtools.servers import Redis
from devtools.waiting import wait_for

COMPLAINT = "Cannot send, and will keep trying"
# So that an outage is noticed soon, and tried again many times within a short test.
IMPATIENT = {
    "mongo_beat_client_options": {"serverSelectionTimeoutMS": 200, "socketTimeoutMS": 1000},
    "mongo_beat_retry_backoff": 0.01,
    "mongo_beat_retry_interval": 0.05,
    "broker_transport_options": {"socket_timeout": 1},
}


def wait_for_last_slot(rig):
    last = max(slots[-1] for slots in rig.owed.values())
    wait_for(lambda: datetime.now(UTC) > last, what="the last slot to pass")


def assert_quiet_and_alive(beat):
    beat.wait_for_log("Connected again")
    assert beat.process.running
    assert "Traceback" not in beat.logs()
    complaints = [line for line in beat.logs().splitlines() if "Cannot" in line]
    assert len(complaints) <= 4, complaints


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_beat_and_worker_carry_on_after_mongodb_restarts(make_rig, own_mongod, end):
    rig = make_rig(mongo_beat_url=own_mongod.url)
    rig.worker()
    beat = rig.beat(**IMPATIENT)
    rig.wait_for_check_in(beat)
    rig.owe(slots=8)
    rig.project.wait_for_notes("ran")

    getattr(own_mongod, end)()
    beat.wait_for_log(COMPLAINT)
    wait_for_last_slot(rig)
    own_mongod.start()

    rig.wait_until_sent()
    # First, since the worker puts resent runs off for a few seconds after an outage.
    wait_for(lambda: len(rig.schedules.history(state="succeeded")) == 24, what="every record")
    rig.assert_promises_kept()
    assert_quiet_and_alive(beat)


def test_a_write_does_not_return_before_it_is_in_the_journal(make_app, own_mongod):
    if own_mongod.command("buildInfo")["versionArray"][0] < 8:
        pytest.skip("needs a fail point of MongoDB 8")
    options = {"mongo_beat_client_options": {"socketTimeoutMS": 1500}}
    app = make_app(mongo_beat_url=own_mongod.url, mongo_beat_retry_attempts=1, **options)
    schedules = Schedules(app)
    schedules.add("a", task="t", every="1h")

    with own_mongod.fail_point("pauseJournalFlusherBeforeFlush"):
        with suppress(StoreError):  # The flusher may be past that point, for one more flush.
            schedules.run_now("a")
        with pytest.raises(StoreError, match="timed out"):
            schedules.run_now("a")


def test_nothing_is_sent_while_mongodb_is_down_at_the_start(make_rig, own_mongod):
    entry = {"task": "marker", "schedule": 0.2, "args": ["declared"]}
    rig = make_rig(mongo_beat_url=own_mongod.url, beat_schedule={"declared": entry})
    rig.owe()
    own_mongod.kill()
    beat = rig.beat(**IMPATIENT)
    beat.wait_for_log(COMPLAINT)
    wait_for_last_slot(rig)
    assert rig.project.messages() == []

    own_mongod.start()
    rig.worker()
    rig.project.wait_for_notes("declared")

    rig.assert_promises_kept()
    assert_quiet_and_alive(beat)


def test_a_first_send_runs_while_mongodb_is_down_and_a_copy_waits(make_rig, own_mongod):
    rig = make_rig(mongo_beat_url=own_mongod.url)
    rig.arm("publish")
    rig.beat()
    rig.owe(["a"], slots=1)
    rig.wait_for_trip("publish")
    rig.beat()
    first, copy = rig.project.wait_for_messages(2)
    assert first.id == copy.id
    own_mongod.kill()

    worker = rig.worker(**IMPATIENT)
    wait_for(lambda: worker.logs().count(f"[{copy.id}] received") >= 3, what="the copy's return")
    assert len(rig.ran()) == 1
    own_mongod.start()
    worker.wait_for_log("Dropped a copy")

    rig.assert_promises_kept()
    wait_for(lambda: rig.schedules.history("a", state="succeeded"), what="the run's record")


def test_a_first_send_that_its_copy_overtook_waits_for_mongodb(make_rig, own_mongod):
    rig = make_rig(mongo_beat_url=own_mongod.url)
    rig.arm("last-check", SIGSTOP)
    slow = rig.beat()
    rig.owe(["a"], slots=1)
    rig.wait_for_trip("last-check")
    rig.beat()
    worker = rig.worker(**IMPATIENT)
    wait_for(lambda: rig.schedules.history("a", state="succeeded"), what="the copy's run")
    worker.process.freeze()
    slow.process.thaw()
    rig.wait_for_check_in(slow)
    own_mongod.kill()

    worker.process.thaw()
    wait_for(lambda: worker.logs().count("] received") >= 3 or len(rig.ran()) > 1)
    assert len(rig.ran()) == 1
    own_mongod.start()

    worker.wait_for_log("Dropped a copy")
    rig.assert_promises_kept()


def test_copies_do_not_overtake_starts_that_a_worker_has_yet_to_record(rig, detour):
    proxy, route = detour("mongodb")
    rig.arm("publish")
    rig.owe([f"job-{n}" for n in range(200)], slots=1)
    rig.beat()
    rig.wait_for_trip("publish")
    proxy.black_hole()
    worker = rig.worker(**route)
    rig.wait_for_worker()
    worker.process.freeze()
    rig.beat()
    rig.wait_until_sent()

    proxy.restore()
    worker.process.thaw()

    rig.wait_for_worker()
    wait_for(lambda: not rig.unacknowledged(), what="the copies that were put off")
    rig.assert_promises_kept()


@pytest.mark.parametrize("down_at_start", [False, True])
def test_slots_that_fall_due_while_the_broker_is_down_are_sent_later(make_rig, down_at_start):
    with Redis(appendonly=True) as broker:
        rig = make_rig(broker_url=broker.url)
        if down_at_start:
            broker.kill()
        beat = rig.beat(**IMPATIENT)
        rig.owe(slots=8)
        if not down_at_start:
            rig.project.wait_for_messages()
            broker.kill()
            rig.owe(["after"])
        beat.wait_for_log(COMPLAINT)
        wait_for_last_slot(rig)

        broker.start()
        rig.worker()

        rig.assert_promises_kept()
        assert_quiet_and_alive(beat)


@pytest.mark.parametrize("server", ["mongodb", "broker"])
def test_a_lone_beat_carries_on_after_a_black_hole(rig, detour, server):
    proxy, route = detour(server)
    rig.worker()
    beat = rig.beat(**route, **IMPATIENT)
    rig.owe(slots=8)
    rig.project.wait_for_notes("ran")

    proxy.black_hole()
    rig.owe(["after"])
    beat.wait_for_log(COMPLAINT)
    proxy.restore()

    rig.assert_promises_kept()
    assert_quiet_and_alive(beat)


@pytest.mark.parametrize("server", ["mongodb", "broker"])
def test_a_beat_that_hangs_times_out_fails_health_and_is_taken_over(rig, detour, server):
    proxy, route = detour(server)
    rig.worker()
    rig.arm("last-check", SIGSTOP)
    stuck = rig.beat(**route, mongo_beat_instance="stuck")
    rig.owe()
    rig.wait_for_trip("last-check")
    proxy.black_hole()
    stuck.process.thaw()
    rig.beat()

    rig.assert_promises_kept()
    stuck.wait_for_log(COMPLAINT, timeout=60)
    assert not check_health(rig.schedules, "stuck").ok
    wait_for(lambda: check_health(rig.schedules).ok, what="the app as a whole to be healthy")
