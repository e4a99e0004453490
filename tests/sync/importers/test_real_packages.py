"""Entries that the other schedulers wrote themselves, on real servers."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import redis

from tests.sync.importers.sources import move_in

# The packages answer with the time that remains, so their answers blur by the time between calls.
BLUR_SECONDS = 5


def write_entries(kind, target):
    script = Path(__file__).with_name("old_schedulers.py")
    done = subprocess.run([sys.executable, script, kind, target], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pytest.approx(json.loads(done.stdout), abs=BLUR_SECONDS, rel=0)


def next_runs(schedules):
    assert {each.run_count for each in schedules.list()} == {1}
    return {each.name: each.next_run_at.timestamp() for each in schedules.list()}


def test_celerybeat_mongo(schedules, mongod, mongo_client, database):
    old = mongo_client[f"{database.name}_old"]
    theirs = write_entries("celerybeat-mongo", mongod.url_for(old.name))
    before = old.command("dbHash")["collections"]
    move_in(schedules, "celerybeat-mongo", mongod.url_for("unused"), database=old.name)
    assert next_runs(schedules) == theirs
    assert move_in(schedules, "celerybeat-mongo", mongod.url_for(old.name)).plan.changes == []
    assert old.command("dbHash")["collections"] == before
    mongo_client.drop_database(old)


def test_redbeat_through_a_user_who_cannot_write(schedules, own_redis):
    theirs = write_entries("redbeat", own_redis.url_for(3))
    with redis.Redis.from_url(own_redis.url_for(3)) as client:
        client.execute_command("ACL SETUSER reader on >secret ~* +@read +@connection")
        client.zadd("old::schedule", {"old:gone": 1, "old:text": 1})
        client.set("old:text", "not a hash")
    url = f"redis://reader:secret@{own_redis.address}/3"
    notes = move_in(schedules, "redbeat", url, key_prefix="old:").notes
    assert next_runs(schedules) == theirs
    assert notes.count("not imported: it is listed, but has no definition") == 2


def test_django_celery_beat(schedules, tmp_path):
    theirs = write_entries("django-celery-beat", tmp_path / "dump.json")
    move_in(schedules, "django-celery-beat", tmp_path / "dump.json")
    assert next_runs(schedules) == theirs
