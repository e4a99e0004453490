"""What the tests of files share."""

import textwrap
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from celery import Celery

from celery_mongo_beat import Schedules, ValidationError

START = datetime(2027, 3, 1, 8, tzinfo=UTC)  # a Monday
EVERY_KEY = Path(__file__).with_name("every_key.yaml")


class Site:
    """One app's client, with a folder for its files and a clock that moves only when told."""

    def __init__(self, url, database, folder, **settings):
        self.app = Celery("files", set_as_current=False)
        self.app.conf.update(mongo_beat_url=url, timezone="UTC", **settings)
        self.schedules = Schedules(self.app)
        self.schedules.store.clock = self
        self.collection = database["celery_beat_schedules"]
        self.folder = folder
        self._url, self._database, self._now = url, database, START

    def with_settings(self, **settings):
        return Site(self._url, self._database, self.folder, **settings)

    def now(self):
        return self._now

    def wait(self, **amounts):
        self._now += timedelta(**amounts)

    def write(self, text, name="schedules.yaml"):
        return write(self.folder / name, text)

    def sync(self, text, name="schedules.yaml", **options):
        return self.schedules.sync(self.write(text, name), **options)

    def stored(self, name):
        return self.schedules.store.schedules.read([name])[name]

    def names(self):
        return [each.name for each in self.schedules.list()]

    def documents(self):
        return list(self.collection.find(sort=[("_id", 1)]))


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def problems(call, *args, **kwargs):
    with pytest.raises(ValidationError) as caught:
        call(*args, **kwargs)
    return [str(problem) for problem in caught.value.problems]
