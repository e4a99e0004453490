"""Fixtures for tests that step a real beat by a clock that they set."""

from contextlib import ExitStack
from datetime import UTC, datetime

import pytest
from celery import Celery

from celery_mongo_beat.testing import SteppedBeat

MONDAY = "2027-03-01"


def utc(text):
    """A time on MONDAY, or a whole date and time."""
    return datetime.fromisoformat(text if "-" in text else f"{MONDAY} {text}").replace(tzinfo=UTC)


def slots(runs, name=None):
    return [run.slot for run in runs if name in (None, run.name)]


@pytest.fixture
def make_app(mongo_url, broker_url):
    def make(name="proj", **settings):
        app = Celery(name, set_as_current=False)
        app.conf.update(broker_url=broker_url, mongo_beat_url=mongo_url, result_expires=None)
        app.conf.update(settings)
        return cleanup.enter_context(app)

    with ExitStack() as cleanup:
        yield make


@pytest.fixture
def start_beat(make_app):
    """Starts stepped beats. Takes a time or a clock, and an app or settings for a new one."""

    def start(now="08:00", app=None, **settings):
        now = utc(now) if isinstance(now, str) else now
        beat = SteppedBeat(app or make_app(**settings), now)
        cleanup.callback(beat.engine.broker.disconnect)
        return beat

    with ExitStack() as cleanup:
        yield start


@pytest.fixture
def beat(start_beat):
    """At 08:00 UTC on MONDAY."""
    return start_beat()
