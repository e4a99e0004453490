"""Databases that earlier versions wrote. If a test fails, fix the code: never the saved file."""

import pytest
from bson import json_util

from celery_mongo_beat import Schedules
from celery_mongo_beat.store.connection import FORMAT
from celery_mongo_beat.testing import SteppedBeat
from tests.store.saved_format import DATA, JSON, app_on, reading, sending


@pytest.fixture(params=range(1, FORMAT + 1))
def saved(request, database):
    saved = json_util.loads((DATA / f"format-{request.param}.json").read_text(), json_options=JSON)
    for name, documents in saved["collections"].items():
        if documents:
            database[name].insert_many(documents)
    return saved


@pytest.fixture
def app(saved, mongo_url, broker_url):
    with app_on(mongo_url, broker_url, saved["settings"]) as app:
        yield app


def test_it_opens_whole(saved, app):
    read = reading(Schedules(app))

    assert read == saved["reads"]
    assert len(read["schedules"]) == len(saved["collections"]["celery_beat_schedules"])
    assert len(read["history"]) == len(saved["collections"]["celery_beat_runs"])
    assert {each["state"] for each in read["schedules"]} == {
        "active",
        "paused",
        "blocked",
        "finished",
    }


def test_it_goes_on_with_the_same_slots_and_task_ids(saved, app):
    with SteppedBeat(app, saved["saved_at"]) as beat:
        sent = sending(beat, saved["end"])

    assert sent == saved["sends"]
    assert {run["cause"] for run in sent} == {"trigger", "manual", "chain", "backfill"}
    assert [run["name"] for run in sent].count("claimed") == 2
    assert not {run["name"] for run in sent} & {"paused", "grouped", "failing", "working-days"}


def test_its_pauses_can_be_lifted_and_its_open_runs_ended(saved, app):
    with SteppedBeat(app, saved["saved_at"]) as beat:
        beat.schedules.resume("paused")
        beat.schedules.resume_group("stopped")
        [holder] = beat.schedules.history("blocked", state="sent")
        beat.finish(holder.id)

        assert {run.name for run in beat.run_for("1h")} >= {"paused", "grouped", "blocked"}
