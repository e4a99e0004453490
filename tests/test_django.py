"""A Django project set up as Celery's own guide says: `CELERY_` settings and `shared_task`."""

import json
import textwrap

import pytest

SETTINGS = """
    SECRET_KEY = "only for this test"
    INSTALLED_APPS = ["shop"]
    TIME_ZONE = "Asia/Tokyo"
    USE_TZ = True

    CELERY_BROKER_URL = {broker_url!r}
    CELERY_BEAT_SCHEDULER = "celery_mongo_beat:MongoScheduler"
    CELERY_MONGO_BEAT_URL = {mongo_url!r}
    CELERY_MONGO_BEAT_PREFIX = "site_"
    CELERY_MONGO_BEAT_QUEUES = ["shop", "shop-retries"]
    CELERY_TASK_DEFAULT_QUEUE = "shop"
    CELERY_BEAT_SCHEDULE = {{
        "restock": {{"task": "shop.tasks.restock", "schedule": 0.5}},
        "nightly": {{"task": "shop.tasks.restock", "cron": "0 9 * * *"}},
    }}
"""

APP = """
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_settings")
    app = Celery("proj")
    app.config_from_object({source!r}, namespace="CELERY")
    app.autodiscover_tasks()
"""

TASKS = """
    from celery import shared_task
    from celery_mongo_beat import current_run, retry_in_queue
    from proj import note

    @retry_in_queue("shop-retries")
    @shared_task(bind=True, queue="shop", autoretry_for=(TimeoutError,), default_retry_delay=0)
    def restock(self):
        if not self.request.retries:
            raise TimeoutError
        note("restock", name=current_run().name)
"""


@pytest.fixture
def django_project(project, mongo_url, broker_url):
    def make(source="django.conf:settings", more=""):
        # The harness's own app, with these settings, is replaced by the one in APP.
        p = project(APP.format(source=source), beat_scheduler=None, mongo_beat_url=None)
        settings = SETTINGS.format(broker_url=broker_url, mongo_url=mongo_url)
        (p.folder / "site_settings.py").write_text(textwrap.dedent(settings) + more)
        (p.folder / "shop").mkdir()
        (p.folder / "shop" / "__init__.py").touch()
        (p.folder / "shop" / "tasks.py").write_text(textwrap.dedent(TASKS))
        return p

    return make


@pytest.mark.parametrize("source", ["django.conf:settings", "site_settings"])
def test_beat_worker_and_commands_use_the_celery_settings(django_project, database, source):
    p = django_project(source)
    p.beat()
    p.worker()

    seen = p.wait_for_notes("restock", 2)[0]
    listed = p.celery("mongo-beat", "list", "--json")

    assert (seen["name"], seen["delivery_info"]["routing_key"]) == ("restock", "shop-retries")
    assert listed.returncode == 0, listed.stderr
    schedules = {each["name"]: each for each in json.loads(listed.stdout)}
    assert schedules["restock"]["queue"] == "shop"
    assert schedules["nightly"]["timezone"] == "Asia/Tokyo"
    assert database.site_runs.find_one({"_id": seen["id"]})["state"] == "succeeded"


def test_validate_knows_the_discovered_tasks(django_project):
    p = django_project()
    (p.folder / "typo.yaml").write_text("schedules: {a: {task: shop.tasks.restok, every: 1h}}")

    result = p.celery("mongo-beat", "validate", "typo.yaml")

    assert result.returncode != 0
    assert "did you mean 'shop.tasks.restock'?" in result.stdout + result.stderr


@pytest.mark.parametrize("command", ["beat", "worker", "mongo-beat list"])
def test_a_misspelt_key_stops_the_start(django_project, command):
    result = django_project(more="CELERY_MONGO_BEAT_LOCK_TLL = 5").celery(*command.split())

    assert result.returncode != 0
    assert "did you mean 'mongo_beat_lock_ttl'?" in result.stderr
    assert "Traceback" not in result.stderr
