import html
import re
from datetime import UTC, datetime, timedelta

import pytest

from celery_mongo_beat import Schedules
from celery_mongo_beat.cluster import Cluster
from celery_mongo_beat.web import dashboard
from celery_mongo_beat.web.pages import PAGE
from devtools.waiting import wait_for
from tests.web.conftest import TOKEN, post, signed_in

LONG_AGO = datetime(2024, 3, 1, 9, tzinfo=UTC)
SECOND = timedelta(seconds=1)


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.text)).split())


def get(client, page, **query):
    return client.get(f"/{page}", params={"app": "shop", **query})


def names(response):
    return re.findall(r'class="name" href="./schedule\?[^>]*><bdi>(.*?)<', response.text)


def next_page(client, response):
    return client.get(html.unescape(re.search(r'rel="next" href="\.(.*?)"', response.text)[1]))


def record(number, **fields):
    run = {"_id": f"run-{number}", "v": 1, "app": "shop", "name": "report", "state": "succeeded"}
    return run | {"slot": LONG_AGO + number * SECOND} | fields


def test_an_empty_database_is_explained_and_left_empty(client, database):
    assert "No apps yet" in words(client.get("/"))
    assert "no schedules yet" in words(get(client, "schedules"))
    assert "No runs on record" in words(get(client, "runs"))
    assert database.list_collection_names() == []


def test_the_overview_shows_every_app_and_what_needs_attention(client, schedules, database):
    Schedules.connect(schedules.store.settings.url, "mail").add("fine", task="t", every="1h")
    schedules.add("late", task="t", at=LONG_AGO)
    schedules.add_many({name: {"task": "t", "every": "1h"} for name in ("report", "damaged")})
    change = database.celery_beat_schedules.update_one
    change({"name": "report"}, {"$set": {"failures": 3}})
    change({"name": "damaged"}, {"$set": {"rules": 5, "state": "error"}})
    database.celery_beat_runs.insert_one(record(1, state="failed", error="KeyError: 'id'"))

    page = client.get("/")
    assert names(page) == ["damaged", "report", "late"]
    assert "Schedules 4 Live beats 0 Overdue 1 Failing 1 In error 1" in words(page)
    assert "3 failures in a row: KeyError: 'id'" in words(page)
    assert "No beat of app 'mail' has checked in" in words(page)
    for state, name in (("error", "damaged"), ("failing", "report"), ("overdue", "late")):
        assert names(get(client, "schedules", state=state)) == [name]


def test_the_list_is_paged_and_keeps_its_filters(client, schedules):
    wanted = [f"job-{n:03}" for n in range(PAGE + 5)]
    schedules.add_many({name: {"task": "t", "cron": "0 9 * * *"} for name in [*wanted, "other"]})
    first = get(client, "schedules", search="JOB")
    second = next_page(client, first)
    assert names(first) + names(second) == wanted
    assert "At 09:00 (UTC)" in words(first)
    assert "Next page" not in second.text


def test_search_looks_at_names_and_tasks_within_the_other_filters(client, schedules, mongo_url):
    Schedules.connect(mongo_url, "shop2").add("mail", task="t")
    schedules.add("a.mail", task="t", queue="z")
    schedules.add("b", task="Mail.send", queue="a", group="g")
    schedules.add("c", task="mail.send", paused=True)
    schedules.add("d", task="t")

    def found(**query):
        return names(get(client, "schedules", **query))

    assert found(search="mail") == ["a.mail", "b", "c"]
    assert found(search="mail", after="a.mail") == ["b", "c"]
    assert found(search="mail", state="paused") == ["c"]
    assert found(search="mail", group="g") == found(search="mail", queue="a") == ["b"]
    assert found(search=".m") == ["a.mail"]
    assert found(search="shop") == found(search="(") == []


def test_a_search_with_very_many_matches_starts_at_the_first(client, schedules):
    schedules.add_many({f"job-{n:04}": {"task": "t", "queue": f"q{n % 3}"} for n in range(1200)})
    assert names(get(client, "schedules", search="job")) == [f"job-{n:04}" for n in range(PAGE)]


def test_history_explains_each_run_and_is_paged(client, schedules, database):
    schedules.add("report", task="t")
    sent = {"due_at": LONG_AGO, "sent_at": LONG_AGO + SECOND / 4, "started_at": LONG_AGO}
    skipped = {"reason": "overlap", "count": 3, "last_slot": LONG_AGO + 200 * SECOND}
    runs = [record(n) for n in range(30)]
    runs += [record(98, state="failed", error="Boom", ended_at=LONG_AGO + 90 * SECOND, **sent)]
    runs += [record(99, state="skipped", **skipped)]
    database.celery_beat_runs.insert_many(runs)

    page = get(client, "schedule", name="report")
    assert "failed 250 ms 1 min 30 s Boom" in words(page)
    assert "An earlier run had not ended: 3 slots" in words(page)
    assert "run-0<" not in page.text
    assert "run-0<" in next_page(client, page).text
    assert names(get(client, "runs", state="failed")) == ["report"]


def test_a_requested_run_shows_its_real_outcome(client, schedules, project):
    code = """
        @app.task(name="divide")
        def divide():
            return 1 / 0
    """
    shop = project(code, name="shop", task_default_queue="shop", mongo_beat_instance="shop-beat")
    shop.beat()
    shop.worker()
    schedules.add("report", task="divide")
    post(client, "run", "report")
    wait_for(lambda: schedules.get("report").failures, what="the run to fail")
    page = get(client, "schedule", name="report")
    assert "oldest first: failed" in page.text
    assert "ZeroDivisionError" in words(page)
    wait_for(lambda: "shop-beat" in client.get("/").text, what="the beat to be listed")


def test_a_chain_shows_from_both_ends(client, schedules):
    schedules.add("mail", task="t")
    schedules.add("report", task="t", then=[{"run": "mail", "on": "failure", "delay": "5m"}])
    assert "Then runs mail On failure, 5 min later" in words(get(client, "schedule", name="report"))
    assert "Runs after report On failure" in words(get(client, "schedule", name="mail"))
    refused = post(client, "delete", "mail")
    assert (refused.status_code, schedules.count()) == (409, 2)
    assert "is run by 'report'" in words(refused)


def test_a_schedule_from_a_file_says_where_to_edit_it(client, schedules, tmp_path):
    file = tmp_path / "jobs.yaml"
    file.write_text("schedules:\n  report: {task: t, every: 1h}\n")
    schedules.sync(file)
    page = get(client, "schedule", name="report")
    assert "jobs.yaml Edit or remove it there" in words(page)
    assert "./edit" not in page.text
    for action in ("edit", "delete"):
        assert post(client, action, "report", task="other").status_code == 409
    post(client, "pause", "report")
    assert (schedules.get("report").task, schedules.get("report").state) == ("t", "paused")


@pytest.mark.parametrize("damage", [{"cursors": "x"}, {"payload": "{"}, {"rules": "[]"}])
def test_a_damaged_schedule_can_be_seen_and_deleted(client, schedules, database, damage):
    schedules.add("report", task="t", every="1h")
    database.celery_beat_schedules.update_one({}, {"$set": damage})
    assert {get(client, page).status_code for page in ("", "schedules")} == {200}
    assert "It cannot run" in words(get(client, "schedule", name="report"))
    assert get(client, "edit", name="report").status_code == 409
    post(client, "delete", "report")
    assert schedules.count() == 0


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/schedules", 400),
        ("/schedule?app=shop", 400),
        ("/schedule?app=%00&name=x", 400),
        ("/schedules?app=shop&state=asleep", 400),
        ("/schedules?app=shop&search=%00", 400),
        ("/runs?app=shop&state=asleep", 400),
        ("/runs?app=shop&before=gone", 404),
        ("/schedule?app=shop&name=%ff", 404),
        ("/nowhere", 404),
    ],
)
def test_a_bad_address_gets_a_page_that_says_so(client, path, status):
    response = client.get(path)
    assert (response.status_code, 'role="alert"' in response.text) == (status, True)


def test_an_outage_gets_a_clear_page_and_passes(own_mongod):
    options = {"serverSelectionTimeoutMS": 1000}
    cluster = Cluster.connect(own_mongod.url, retry_attempts=1, client_options=options)
    client = signed_in(dashboard(cluster, token=TOKEN))
    own_mongod.kill()
    response = client.get("/")
    assert response.status_code == 503
    assert "MongoDB is not available" in words(response)
    own_mongod.start()
    assert client.get("/").status_code == 200
