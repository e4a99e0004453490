from datetime import UTC, datetime
from decimal import Decimal

import pytest
import yaml

from celery_mongo_beat.sync.declarations import Declarations, Declared
from celery_mongo_beat.sync.files import read_files
from tests.sync.files.support import EVERY_KEY


@pytest.fixture
def made_by_api(site):
    declared = read_files([str(EVERY_KEY)], "UTC")
    site.schedules.set_calendar("closed", **declared.calendars["closed"].keys)
    site.schedules.add_many({n: each.definition.keys() for n, each in declared.schedules.items()})
    expires = datetime(2090, 1, 1, tzinfo=UTC)
    site.schedules.add(
        "odd: #name",
        task="t",
        every=3600,
        args=[Decimal("0.10"), b"\xff", float("nan"), "NO", "😀", {1: (2, 3)}],
        options={"expires": expires},
        description="two\nlines",
    )
    site.wait(minutes=10)
    return site


def test_it_is_tidy(site):
    site.schedules.add("a", task="t", cron="30 2 * * MON-FRI", kwargs={"full": True})
    assert site.schedules.export().splitlines() == [
        "timezone: UTC",
        "",
        "schedules:",
        "  a:",
        "    task: t",
        '    cron: "30 2 * * MON-FRI"  # At 02:30, Monday through Friday',
        "    kwargs: {full: true}",
    ]


def test_nothing_exports_as_a_file_that_syncs(site):
    assert site.schedules.export() == "schedules: {}\n"


@pytest.mark.parametrize("name", ["schedules.yaml", "export.yaml", "elsewhere/schedules.yaml"])
def test_an_export_of_a_file_changes_nothing(site, name):
    site.sync(EVERY_KEY.read_text(encoding="utf-8"))
    site.schedules.pause("nightly")
    exported = site.schedules.export()
    assert "paused" not in yaml.safe_load(exported)["schedules"]["nightly"]
    plan = site.sync(exported, name)
    assert (plan.in_sync, plan.unchanged) == (True, 4)


def test_an_export_of_the_apis_schedules_changes_nothing(made_by_api):
    site, before = made_by_api, made_by_api.documents()
    plan = site.sync(site.schedules.export())
    assert (plan.in_sync, plan.unchanged) == (True, 5)
    assert site.documents() == before
    site.sync("schedules: {}")
    assert site.documents() == before
    assert list(site.schedules.calendars()) == ["closed"]


def test_adopting_keeps_next_times_and_hands_the_pause_to_the_file(made_by_api):
    site, exported = made_by_api, made_by_api.schedules.export()
    before = [(each.state, each.next_run_at) for each in site.schedules.list()]
    assert len(site.sync(exported, adopt=True).names("update")) == 5
    assert [(each.state, each.next_run_at) for each in site.schedules.list()] == before
    assert not any(each.editable for each in site.schedules.list())
    assert site.schedules.export() == exported
    site.sync(exported.replace("    paused: true\n", ""))
    assert site.schedules.get("poll").state == "active"


def test_an_export_rebuilds_the_same_in_another_app(made_by_api):
    exported = made_by_api.schedules.export()
    other = made_by_api.with_settings(mongo_beat_app="other")
    other.sync(exported)
    assert other.schedules.export() == exported


def test_a_filter_takes_only_the_calendars_in_use(made_by_api):
    def sections(search):
        document = yaml.safe_load(made_by_api.schedules.export(search=search))
        return list(document.get("calendars", ())), list(document["schedules"])

    assert sections("nightly") == (["closed"], ["nightly"])
    assert sections("poll") == ([], ["poll"])


def test_what_no_file_can_hold_is_listed(site):
    schedules = site.schedules
    schedules.add_many({name: {"task": "t"} for name in ("damaged", "local", "sound")})
    schedules.add("built-in", task="celery.backend_cleanup")
    schedules.add("surrogate", task="t", args=["\ud800"])
    site.collection.update_one({"name": "damaged"}, {"$set": {"rules": 5}})
    site.collection.update_one({"name": "local"}, {"$set": {"local": ["payload"]}})
    declared = Declared(site.stored("sound").definition, "beat_schedule")
    schedules.reconcile(Declarations({"in-code": declared}))
    exported = schedules.export()
    assert list(yaml.safe_load(exported)["schedules"]) == ["sound"]
    for name in ("built-in", "damaged", "in-code", "local", "surrogate"):
        assert f"# Not exported: {name!r}, as " in exported
    assert site.sync(exported).in_sync
