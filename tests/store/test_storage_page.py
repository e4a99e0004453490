"""The examples of docs/storage.md, written with plain pymongo."""

import re
from pathlib import Path

import pytest
from bson import json_util

from celery_mongo_beat import ConflictError
from tests.harness.messages import messages
from tests.harness.stepping import slots, utc

PAGE = (Path(__file__).parents[2] / "docs" / "storage.md").read_text()
DOCUMENT, EDIT = map(json_util.loads, re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL))


@pytest.fixture
def beat(start_beat):
    queues = {"task_default_queue": "billing", "mongo_beat_queues": ["billing"]}
    return start_beat("2027-03-01 06:00", name="billing", **queues)


@pytest.fixture
def collection(database):
    return database.celery_beat_schedules


def test_the_example_fires_at_its_time_and_not_before(beat, collection, broker_url):
    collection.insert_one(DOCUMENT)

    assert beat.tick() == []
    assert slots(beat.run_for("2 days")) == [utc("08:00"), utc("2027-03-02 08:00")]
    sent = [(message.task, message.args) for message in messages(broker_url, "billing")]
    assert sent == [("billing.charge", [42])] * 2


def test_the_edit_moves_it_and_needs_the_current_revision(beat, collection):
    collection.insert_one(DOCUMENT)
    beat.tick()
    assert collection.update_one(**EDIT).matched_count == 0

    current = EDIT["filter"] | {"revision": collection.find_one()["revision"]}
    assert collection.update_one(current, EDIT["update"]).matched_count == 1

    assert slots(beat.run_for("1 day")) == [utc("17:00")]


def test_a_mistake_is_reported_and_can_be_repaired(beat, collection):
    collection.insert_one(DOCUMENT | {"rules": '{"cron": "0 25 * * *"}'})
    beat.tick()
    assert "25" in collection.find_one({"state": "error"})["fault"]["message"]

    collection.update_one({}, {"$set": {"rules": DOCUMENT["rules"]}, "$inc": {"revision": 1}})

    assert slots(beat.run_for("1 day")) == [utc("08:00")]
    assert beat.schedules.get("charge-42").state == "active"


def test_a_newer_format_is_left_alone(beat, collection):
    collection.insert_one(DOCUMENT | {"v": 2})
    before = collection.find_one()

    assert beat.run_for("2 days") == []
    beat.schedules.pause_all()
    with pytest.raises(ConflictError, match="its format is 2"):
        beat.schedules.remove("charge-42")
    with pytest.raises(ConflictError):
        beat.schedules.add("charge-42", task="other", replace=True)

    assert beat.schedules.get("charge-42").state == "error"
    assert collection.find_one() == before


def test_the_page_names_every_index(beat, database):
    section = PAGE.partition("## Indexes")[2]
    named = {
        name
        for row in re.findall(r"\n\|.*?\|(.*?)\|", section)
        for name in re.findall(r"`(\w+)`", row)
    }
    made = {
        index
        for collection in database.list_collection_names()
        for index in database[collection].index_information()
    }

    assert named == made - {"_id_"}
