"""Every call of the client, for a database that might refuse some. The project runs TASKS."""

from datetime import UTC, datetime, timedelta

from celery_mongo_beat import Schedules
from celery_mongo_beat.web import dashboard
from devtools.waiting import wait_for
from tests.topologies.metronome import PATIENCE, TICK
from tests.web.conftest import TOKEN, signed_in

TASKS = (
    TICK
    + """
    @app.task(name="count")
    def count():
        run = current_run()
        run.state["runs"] = run.state.get("runs", 0) + 1
        note(run.name, runs=run.state["runs"], cause=run.cause)

    @app.task(name="fail")
    def fail():
        raise ValueError("as intended")
"""
)

CHAIN = """
calendars:
  weekend: {weekdays: sat-sun}
schedules:
  %s
  child: {task: count}
"""
PARENT = "parent: {task: count, overlap: wait, then: child}"
RENAMED = "renamed: {task: count, overlap: wait, then: child, renamed_from: parent}"


def take_tour(project):
    schedules = Schedules(project.app)
    edit(schedules)
    run_and_fail(project, schedules)
    sync_chain_and_rename(project, schedules)


def edit(schedules):
    yearly = {"task": "count", "cron": "0 0 1 1 *", "group": "many", "calendar": "lunch"}
    schedules.set_calendar("lunch", between="12:00-13:00")
    assert schedules.add_many({f"many-{n:02}": yearly for n in range(40)}) == 40
    assert schedules.update("many-00", args=[1]).args == [1]
    assert schedules.add("many-01", replace=True, **yearly, description="new").description == "new"
    page = schedules.list(group="many", after="many-09", limit=2)
    assert [each.name for each in page] == ["many-10", "many-11"]
    assert schedules.count(search="ANY-1") == 10
    assert len(schedules.upcoming("many-00", 3)) == 3
    assert "many-39" in schedules.export()

    schedules.pause("many-00")
    assert schedules.pause_group("many") == schedules.count(state="paused") == 40
    schedules.resume_group("many")
    assert schedules.count(state="paused") == 1
    schedules.resume("many-00")
    schedules.reset("many-00")
    assert schedules.pause_all() == schedules.resume_all() >= 40

    schedules.set_calendar("lunch", between="12:00-14:00")
    assert list(schedules.calendars()) == ["lunch"]
    schedules.remove("many-00")
    assert schedules.remove_group("many") == 39
    schedules.remove_calendar("lunch")


def run_and_fail(project, schedules):
    schedules.add("yearly", task="count", cron="0 0 1 1 *")
    slots = schedules.backfill("yearly", "2020-01-01", "2022-12-31")
    assert len(slots) == len(project.wait_for_notes("yearly", 3, PATIENCE)) == 3

    long_ago = datetime.now(UTC) - timedelta(days=1)
    schedules.add("missed", task="count", at=long_ago, misfire="skip")
    wait_for(lambda: schedules.history("missed", state="skipped"), PATIENCE, "a skipped slot")

    schedules.add("failing", task="fail", pause_after_failures=1)
    schedules.run_now("failing")
    wait_for(lambda: schedules.get("failing").state == "paused", PATIENCE, "a pause")
    assert [each.name for each in schedules.list(failing=True)] == ["failing"]
    schedules.resume("failing")


def sync_chain_and_rename(project, schedules):
    file = project.folder / "chain.yaml"
    for runs, (name, text) in enumerate({"parent": PARENT, "renamed": RENAMED}.items(), 1):
        file.write_text(CHAIN % text)
        schedules.sync(file)
        schedules.run_now(name)
        assert project.wait_for_notes("child", runs, PATIENCE)[-1]["cause"] == "chain"
        assert project.notes(name)[-1]["runs"] == runs

    latest, earlier = schedules.history("renamed", state="succeeded")
    assert schedules.history("renamed", before=latest.id) == [earlier]
    assert schedules.count(search="parent") == 0

    file.write_text("schedules: {}")
    schedules.sync(file)
    assert schedules.count(search="renamed") == 0
    assert schedules.calendars() == {}


def look_around(url):
    """The pages of a read-only dashboard, after the tour."""
    client = signed_in(dashboard(url, token=TOKEN, read_only=True))
    pages = {
        "/": "proj",
        "/schedules?app=proj": "yearly",
        "/schedules?app=proj&search=year": "yearly",
        "/schedule?app=proj&name=yearly": "succeeded",
        "/runs?app=proj": "tick-0",
    }
    for page, text in pages.items():
        response = client.get(page)
        assert (response.status_code, text in response.text) == (200, True), response.text
