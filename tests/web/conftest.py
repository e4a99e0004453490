import re
import threading

import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount
from starlette.testclient import TestClient

from celery_mongo_beat import Schedules
from celery_mongo_beat.web import dashboard
from devtools.ports import HOST, reserved_port
from devtools.waiting import wait_for
from tests.web.browser import Browser

TOKEN = "open-sesame"
PREFIX = "/ops/beat"


def signed_in(app):
    client = TestClient(app)
    assert client.post("/sign-in", data={"token": TOKEN}, follow_redirects=False).is_redirect
    return client


def post(client, page, name=None, /, **fields):
    """Submit a form of the app `shop`, as a page would."""
    csrf = re.search(r'name="csrf" value="(\w+)"', client.get("/nowhere").text)[1]
    query = {"app": "shop"} | ({"name": name} if name else {})
    return client.post(f"/{page}", params=query, data={"csrf": csrf, **fields})


@pytest.fixture
def schedules(mongo_url):
    schedules = Schedules.connect(mongo_url, "shop")
    schedules.store.apps.set_defaults("UTC", "shop")
    return schedules


@pytest.fixture
def client(mongo_url):
    return signed_in(dashboard(mongo_url, token=TOKEN))


@pytest.fixture
def site(mongo_url):
    """The address of a dashboard that is mounted inside another app."""
    app = Starlette(routes=[Mount(PREFIX, dashboard(mongo_url, token=TOKEN))])
    with reserved_port() as port:
        server = uvicorn.Server(uvicorn.Config(app, HOST, port, log_config=None, ws="none"))
        thread = threading.Thread(target=server.run)
        thread.start()
        try:
            wait_for(lambda: server.started, what="the dashboard")
            yield f"http://{HOST}:{port}{PREFIX}/"
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def chromium():
    with Browser() as browser:
        yield browser


@pytest.fixture
def stranger(chromium):
    """A browser that has not signed in."""
    chromium.execute_cdp_cmd("Network.clearBrowserCookies", {})
    chromium.imitate()
    yield chromium
    chromium.get("about:blank")
    # A refused or missing page is logged too, but not a script's error or a breach of the CSP.
    assert [each for each in chromium.get_log("browser") if each["source"] != "network"] == []


@pytest.fixture
def browser(stranger, site):
    stranger.get(f"{site}#token={TOKEN}")
    stranger.wait_for_text("Sign out")
    return stranger
