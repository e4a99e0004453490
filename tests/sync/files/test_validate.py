import pytest
from celery import Celery

from celery_mongo_beat.sync.validate import validate_files
from tests.sync.files.support import EVERY_KEY, problems, write


@pytest.fixture
def app():
    app = Celery("shop", set_as_current=False)

    @app.task(name="charge", bind=True, shared=False)
    def charge(self, customer, note=None):
        """Only its signature matters."""

    return app


def test_a_sound_file_needs_no_database():
    assert set(validate_files([str(EVERY_KEY)]).schedules) == {"nightly", "mail", "poll", "mixed"}


def test_what_a_sync_would_refuse_is_found_offline(here):
    text = """
    calendars:
      closed: {weekdays: sun}
      faulty: {weekdays: someday}
    schedules:
      faulty: {task: t, every: never}
      innocent: {task: t, every: 1h, calendar: faulty, then: faulty}
      never:
        task: t
        cron: "0 0 30 2 *"
      lost: {task: t, every: 1h, calendar: closd, then: nevr}
      loop: {task: t, then: loop}
    """
    write(here / "f.yaml", text)
    found = problems(validate_files, ["f.yaml"])
    assert [line.split(": ")[:2] for line in found] == [
        ["f.yaml:3", "calendars.faulty.weekdays"],
        ["f.yaml:5", "schedules.faulty.every"],
        ["f.yaml:9", "schedules.never.cron"],
        ["f.yaml:10", "schedules.lost.calendar"],
        ["f.yaml:10", "schedules.lost.then"],
        ["f.yaml:11", "schedules.loop.then"],
    ]


@pytest.mark.parametrize(
    ("keys", "key", "part"),
    [
        ("task: charg", "task", "did you mean 'charge'"),
        ("task: charge, every: 1h", "kwargs", "'customer'"),
        ("task: charge, args: [1, 2, 3]", "args", "too many"),
        ("task: charge, kwargs: {custmer: 1}", "kwargs", "did you mean 'customer'"),
        ("task: charge, triggers: {x: {every: 1h}}", "triggers.x.kwargs", "'customer'"),
        ("task: charge, then: {run: b, kwargs: {colour: 1}}", "then.0.kwargs", "'colour'"),
        ("task: charge, options: {link: {task: nope}}", "options.link.task", "no task 'nope'"),
        ("task: charge, queue: theirs", "queue", "mongo_beat_queues"),
    ],
)
def test_an_app_brings_more_checks(here, app, keys, key, part):
    app.conf.mongo_beat_queues = ["celery"]
    write(here / "f.yaml", f"schedules:\n  a: {{{keys}}}\n  b: {{task: charge}}")
    [found] = problems(validate_files, ["f.yaml"], app)
    assert found.startswith(f"f.yaml:2: schedules.a.{key}: ")
    assert part in found


def test_the_apps_settings_apply_and_triggers_and_parents_may_supply_arguments(here, app):
    text = """
    schedules:
      a:
        task: charge
        triggers: {x: {every: 1h, kwargs: {customer: 1}}}
        then: {run: b, kwargs: {customer: 2}}
      b: {task: charge}
      tidy: {task: celery.backend_cleanup, every: 1d}
    """
    path = write(here / "f.yaml", text)
    app.conf.update(mongo_beat_files=path, mongo_beat_allow_tasks="celery.backend_cleanup")
    assert list(validate_files([], app).schedules) == ["a", "b", "tidy"]
