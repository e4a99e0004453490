import json
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from celery_mongo_beat import Schedules
from celery_mongo_beat.cli.main import commands
from celery_mongo_beat.model.stored import BeatInfo

# Clears the screen, reverses the text after it, and breaks the line.
HOSTILE = "a\x9b2J\u202e\u2028'\"$(b) 名前"


class Cli:
    """Runs a command in this process, and checks its exit code."""

    def __init__(self, url):
        self.env = {"MONGO_BEAT_URL": url}

    def __call__(self, *args, code=0):
        result = CliRunner().invoke(
            commands, [str(each) for each in args], env=self.env, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result

    def json(self, *args, code=0):
        return json.loads(self(*args, "--json", code=code).stdout)

    def error(self, code, *args):
        result = self(*args, code=code)
        assert result.stdout == ""
        return result.stderr


@pytest.fixture
def cli(mongo_url):
    return Cli(mongo_url)


@pytest.fixture
def offline():
    return Cli(None)


@pytest.fixture
def billing(mongo_url):
    return Schedules.connect(mongo_url, app_name="billing")


@pytest.fixture
def shop(mongo_url):
    return Schedules.connect(mongo_url, app_name="shop")


def check_in(schedules, instance="host-a:7", **facts):
    now = datetime.now(UTC)
    beat = BeatInfo(
        instance, schedules.app_name, instance, (), now, now, timedelta(minutes=5), **facts
    )
    schedules.store.beats.check_in(beat)
