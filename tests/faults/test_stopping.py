"""SIGTERM ends beat, whatever it is waiting for."""

from signal import SIGSTOP, SIGTERM

import pytest

GENEROUS_SECONDS = 15
# Longer than any test, so that neither a timeout nor a lease's expiry does the work instead.
ENDLESS = {
    "mongo_beat_lock_ttl": 600,
    "mongo_beat_client_options": {"socketTimeoutMS": 600_000, "serverSelectionTimeoutMS": 600_000},
    "broker_transport_options": {"socket_timeout": 600},
}


def beat_frozen_with_leases(rig, **route):
    rig.arm("claim", SIGSTOP)
    rig.beat(**route, **ENDLESS)
    rig.owe()
    beat = rig.wait_for_trip("claim")
    assert rig.leased()
    return beat


def terminate(beat):
    beat.process.send_signal(SIGTERM)
    beat.process.thaw()
    assert beat.process.wait(GENEROUS_SECONDS) == 0
    assert "Traceback" not in beat.logs()


def fail(proxy, how):
    if how == "black-holed":
        proxy.black_hole()
    else:
        proxy.close()


@pytest.mark.parametrize("broker", ["up", "down", "black-holed"])
def test_sigterm_frees_the_leases(rig, detour, broker):
    proxy, route = detour("broker")
    beat = beat_frozen_with_leases(rig, **route)
    if broker != "up":
        fail(proxy, broker)

    terminate(beat)

    assert not rig.leased()
    rig.beat()
    rig.worker()
    rig.assert_promises_kept()


@pytest.mark.parametrize("mongodb", ["down", "black-holed"])
def test_sigterm_ends_a_beat_that_cannot_reach_mongodb(rig, detour, mongodb):
    proxy, route = detour("mongodb")
    beat = beat_frozen_with_leases(rig, **route)
    fail(proxy, mongodb)

    terminate(beat)

    assert rig.project.messages() == []


@pytest.mark.parametrize("server", ["mongodb", "broker"])
def test_sigterm_ends_a_beat_that_never_got_through(rig, detour, server):
    proxy, route = detour(server)
    proxy.black_hole()
    rig.arm("start", SIGSTOP)
    rig.beat(**route, **ENDLESS)

    terminate(rig.wait_for_trip("start"))
