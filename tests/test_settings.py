import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from celery import Celery

from celery_mongo_beat import SettingsError
from celery_mongo_beat.settings import settings_of

URL = "mongodb://me:s3cret@127.0.0.1:1/jobs"


def read(name="proj", **settings):
    app = Celery(name, set_as_current=False)
    app.conf.update({"mongo_beat_url": URL, **settings})
    return settings_of(app)


def test_values_take_their_usual_spellings():
    settings = read(mongo_beat_lock_ttl="2s", mongo_beat_queues="a", mongo_beat_retry_attempts="5")

    assert (settings.lock_ttl, settings.queues, settings.retry_attempts) == (
        timedelta(seconds=2),
        ("a",),
        5,
    )
    assert "s3cret" not in repr(settings)


def test_an_app_needs_no_name():
    assert read(name=None).app == "default"


def test_an_app_that_is_run_as_a_script_keeps_its_modules_name(tmp_path):
    (tmp_path / "tasks.py").write_text(
        "from celery import Celery; from celery_mongo_beat import Schedules\n"
        f"print(Schedules(Celery(__name__, mongo_beat_url={URL!r})).app_name)"
    )

    assert subprocess.check_output([sys.executable, tmp_path / "tasks.py"], text=True) == "tasks\n"


def test_celerys_report_hides_the_password(project):
    report = project(mongo_beat_url=URL).celery("report").stdout

    assert "mongo_beat_url" in report
    assert "s3cret" not in report


def test_the_url_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("MONGO_BEAT_URL", URL)

    assert read(mongo_beat_url=None).url == URL


def test_settings_work_under_a_namespace():
    app = Celery("proj", set_as_current=False)
    source = SimpleNamespace(CELERY_MONGO_BEAT_URL=URL, CELERY_MONGO_BEAT_APP="shop")
    app.config_from_object(source, namespace="CELERY")

    assert settings_of(app).app == "shop"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"mongo_beat_uri": URL}, "did you mean 'mongo_beat_url'"),
        ({"mongobeat_url": URL}, "did you mean 'mongo_beat_url'"),
        (
            {"mongo_beat_url": "redis://me:s3cret@host"},
            "expected a URL that starts with mongodb://",
        ),
        ({"mongo_beat_lock_ttl": 0.1}, "mongo_beat_lock_ttl: expected 500ms or more"),
        ({"mongo_beat_prefix": "$x"}, "mongo_beat_prefix"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(SettingsError, match=message) as caught:
        read(**settings)
    assert "s3cret" not in str(caught.value)
