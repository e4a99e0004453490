import json

import pytest
from celery import Celery

from celery_mongo_beat import Schedules
from tests.sync.importers.sources import ZONE, move_in


@pytest.fixture
def schedules(mongo_url):
    app = Celery("pottery", set_as_current=False)
    app.conf.update(mongo_beat_url=mongo_url, timezone=ZONE)
    return Schedules(app)


@pytest.fixture
def import_dump(schedules, tmp_path):
    def run(kind, data, **options):
        path = tmp_path / "dump.json"
        path.write_text(json.dumps(data))
        return move_in(schedules, kind, path, **options)

    return run
