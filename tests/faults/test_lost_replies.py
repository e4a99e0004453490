"""A write succeeds, but its reply never comes."""

import pytest

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for

# Bytes that only this request holds. \x02 and \x09 are BSON's marks for a string and a date.
BEAT_WRITES = {
    "claim": ("mongodb", b"\x09claimed_for\x00"),
    "record": ("mongodb", b"\x09sent_at\x00"),
    "advance": ("mongodb", b"\x09last_run_at\x00"),
    "publish": ("broker", b"LPUSH"),
}
QUICK_TIMEOUTS = {
    "mongo_beat_client_options": {"socketTimeoutMS": 1000},
    "broker_transport_options": {"socket_timeout": 1},
}


@pytest.mark.parametrize(
    ("write", "hang"),
    [*((each, False) for each in BEAT_WRITES), ("claim", True), ("publish", True)],
)
def test_beat_sends_each_slot_for_one_execution(rig, detour, write, hang):
    server, request = BEAT_WRITES[write]
    proxy, route = detour(server)
    dropped = proxy.drop_reply(request, hang=hang)
    rig.worker()
    rig.beat(**route, **QUICK_TIMEOUTS)
    rig.owe()

    rig.assert_promises_kept()
    assert dropped.is_set()
    assert [each.run_count for each in rig.schedules.list()] == [4, 4, 4]


def test_a_message_that_is_published_singly_is_executed_once(rig, detour):
    proxy, route = detour("broker")
    dropped = proxy.drop_reply(b"LPUSH")
    rig.worker()
    rig.beat(**route)
    rig.owe(task="count-singly")

    rig.assert_promises_kept()
    assert dropped.is_set()


@pytest.mark.parametrize("request_", [b"started_at", b"succeeded"], ids=["start", "end"])
def test_a_worker_runs_the_task_once_and_records_it(rig, detour, request_):
    proxy, route = detour("mongodb")
    dropped = proxy.drop_reply(request_)
    rig.worker(**route)
    rig.beat()
    rig.owe()

    rig.assert_promises_kept()
    assert dropped.is_set()
    wait_for(lambda: len(rig.schedules.history(state="succeeded")) == 12, what="every record")


def test_a_run_that_was_sent_again_is_not_taken_for_its_own_copy(rig, detour):
    proxy, route = detour("mongodb")
    dropped = proxy.drop_reply(b"started_at")
    rig.arm("claim")
    rig.beat()
    rig.owe(["a"], slots=1)
    rig.wait_for_trip("claim")
    rig.beat()
    rig.worker(**route)

    rig.project.wait_for_notes("ran")
    rig.assert_promises_kept()
    assert dropped.is_set()


def test_add_does_not_clash_with_its_own_first_try(rig, detour):
    proxy, route = detour("mongodb")
    schedules = Schedules.connect(route["mongo_beat_url"], app_name=rig.project.name)
    dropped = proxy.drop_reply(b"\x09created_at\x00")

    assert schedules.add("a", task="count", every="1h").state == "active"
    assert dropped.is_set()
    assert rig.schedules.count() == 1


@pytest.mark.parametrize("beat_is_quicker", [False, True])
def test_run_now_asks_for_one_run(rig, detour, beat_is_quicker):
    proxy, route = detour("mongodb")
    rig.schedules.add("a", task="count")
    if beat_is_quicker:
        rig.wait_for_check_in(rig.beat())
    url = route["mongo_beat_url"]
    schedules = Schedules.connect(url, app_name=rig.project.name, retry_backoff=1)
    dropped = proxy.drop_reply(b"manual")

    run_id = schedules.run_now("a")
    if not beat_is_quicker:
        rig.beat()
    rig.wait_until_sent()

    assert dropped.is_set()
    assert [each.id for each in rig.project.messages()] == [run_id]
    assert rig.schedules.get("a").run_count == 1
