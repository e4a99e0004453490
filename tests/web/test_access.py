import logging
import re
import sys
import time

import httpx
import pytest
from celery import Celery
from starlette.responses import RedirectResponse
from starlette.testclient import TestClient

from celery_mongo_beat import SettingsError
from celery_mongo_beat.web import dashboard, serve
from devtools.ports import HOST
from devtools.process import Process
from devtools.waiting import wait_for
from tests.web.conftest import TOKEN, post, signed_in

PAGES = ("", "schedules", "schedule", "runs", "new", "edit", "backfill", "delete")
ACTIONS = ("pause", "resume", "run", "reset", "new", "edit", "backfill", "delete")
REPORT = {"app": "shop", "name": "report"}


@pytest.fixture(autouse=True)
def report(schedules):
    return schedules.add("report", task="secret.task", every="1h")


@pytest.mark.parametrize("guard", [{}, {"token": ""}, {"token": " "}, {"auth": True}])
def test_it_cannot_be_made_without_a_guard(mongo_url, guard):
    with pytest.raises(SettingsError):
        dashboard(mongo_url, **guard)


def test_it_takes_a_celery_app_or_a_client_and_shows_other_apps_too(mongo_url, schedules):
    with Celery("other", set_as_current=False) as app:
        app.conf.mongo_beat_url = mongo_url
        app.conf.mongo_beat_queues = ["celery"]
        for target in (app, schedules):
            page = signed_in(dashboard(target, token=TOKEN)).get("/schedules?app=shop")
            assert "secret.task" in page.text


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": b"Bearer \xff"},
        {"Cookie": "mongo_beat_session=99999999999.abc"},
        {"Cookie": f"mongo_beat_session={TOKEN}"},
    ],
)
def test_without_the_token_nothing_is_shown_or_done(mongo_url, schedules, report, headers):
    client = TestClient(dashboard(mongo_url, token=TOKEN), headers=headers)
    responses = [client.get(f"/{page}", params=REPORT) for page in PAGES]
    responses += [client.post(f"/{action}", params=REPORT) for action in ACTIONS]
    assert {response.status_code for response in responses} == {401}
    assert not any("secret.task" in response.text for response in responses)
    assert schedules.list() == [report]


def test_a_session_ends_with_its_token_and_after_a_week(client, mongo_url, monkeypatch):
    assert client.get("/").status_code == 200
    other = TestClient(dashboard(mongo_url, token="another"), cookies=client.cookies)
    assert other.get("/").status_code == 401
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    assert client.get("/").status_code == 401


def test_signing_in_never_leads_to_another_site(client):
    form = {"token": TOKEN, "next": "//elsewhere.invalid/"}
    assert client.post("/sign-in", data=form, follow_redirects=False).headers["location"] == "./"


def test_a_script_needs_only_the_bearer_token(mongo_url, schedules):
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    TestClient(dashboard(mongo_url, token=TOKEN), headers=bearer).post("/pause", params=REPORT)
    assert schedules.get("report").state == "paused"


@pytest.mark.parametrize(
    ("verdict", "status"),
    [(True, 200), ("operator", 200), (False, 403), (None, 403), ("", 403), (object(), 403)],
)
def test_the_auth_callback_decides(mongo_url, verdict, status):
    async def awaited(request):
        return verdict

    for auth in (lambda request: verdict, awaited):
        assert TestClient(dashboard(mongo_url, auth=auth)).get("/").status_code == status


def test_the_auth_callback_can_send_its_own_refusal(mongo_url):
    client = TestClient(dashboard(mongo_url, auth=lambda request: RedirectResponse("/login")))
    assert client.get("/", follow_redirects=False).headers["location"] == "/login"
    assert client.post("/sign-in", data={"token": ""}, follow_redirects=False).status_code == 307


def test_forms_from_elsewhere_are_refused(client, schedules, report):
    for action in ACTIONS:
        assert client.post(f"/{action}", params=REPORT).status_code == 403
        assert post(client, action, "report", csrf="guess").status_code == 403
        client.get(f"/{action}", params=REPORT)
    for headers in ({"Origin": "http://testserver:81"}, {"Sec-Fetch-Site": "same-site"}):
        client.headers = headers
        assert post(client, "delete", "report").status_code == 403
    assert schedules.list() == [report]


def test_read_only_offers_and_allows_no_change(mongo_url, schedules, report):
    client = signed_in(dashboard(mongo_url, token=TOKEN, read_only=True))
    page = client.get("/schedule", params=REPORT).text
    assert "secret.task" in page
    assert re.findall(r'action="(.*?)"', page) == ["./sign-out"]
    assert {post(client, action, "report").status_code for action in ACTIONS} == {403}
    assert schedules.list() == [report]


def test_an_action_is_logged_on_one_line_with_its_user(mongo_url, caplog):
    client = TestClient(dashboard(mongo_url, auth=lambda request: "on-call\nforged"))
    client.get("/")
    with caplog.at_level(logging.INFO, "celery_mongo_beat.web"):
        form = {"csrf": client.cookies["mongo_beat_csrf"], "reason": "audit"}
        client.post("/pause", params=REPORT, data=form)
    assert [r.message for r in caplog.records if r.name == "celery_mongo_beat.web"] == [
        r"Dashboard: 'report' of app 'shop': paused (audit), by on-call\nforged from testclient"
    ]


def test_pages_load_nothing_from_elsewhere(client):
    for page in PAGES:
        response = client.get(f"/{page}", params=REPORT)
        assert response.headers["content-security-policy"].startswith("default-src 'none'")
        assert all(url[0] in ".#" for url in re.findall(r'(?:href|src)="(.+?)"', response.text))


def test_a_huge_sign_in_is_refused(client):
    assert client.post("/sign-in", data={"token": "x" * 100_000}).status_code == 413


@pytest.mark.parametrize("given", [None, TOKEN])
def test_serve_prints_only_a_token_that_it_made(mongo_url, tmp_path, given):
    code = f"from celery_mongo_beat.web import serve; serve({mongo_url!r}, port=0, token={given!r})"
    with Process([sys.executable, "-c", code], tmp_path / "log") as server:
        printed = r"Dashboard: (http://127.0.0.1:\d+/)(?:#token=(\S+))?\n"
        address, made = wait_for(lambda: re.search(printed, server.logs())).groups()
        with httpx.Client(base_url=address, trust_env=False, timeout=30) as client:
            assert client.get("/").status_code == 401
            client.post("/sign-in", data={"token": given or made})
            post(client, "pause", "report")
        wait_for(lambda: "'report' of app 'shop': paused" in server.logs())
        assert server.logs().count(given or made) == (0 if given else 1)


def test_serve_says_when_its_port_is_taken(mongo_url, mongod):
    with pytest.raises(SettingsError, match=f"cannot listen on {HOST}:{mongod.port}"):
        serve(mongo_url, port=mongod.port)
