"""The async web example, with its own beat and worker."""

import sys

import httpx
import pytest

from devtools.ports import HOST, listening, reserved_port
from devtools.process import Process
from devtools.waiting import wait_for
from examples.demo.stage import ROOT

DIGEST = "/customers/42/digest"
WEEKLY = {"cron": "0 9 * * MON", "timezone": "Asia/Tokyo"}


@pytest.fixture
def web(monkeypatch, mongo_url, broker_url, tmp_path):
    monkeypatch.setenv("MONGO_BEAT_URL", mongo_url)
    monkeypatch.setenv("CELERY_BROKER_URL", broker_url)
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "examples.async_web.web:make_app"]
    with (
        reserved_port() as port,
        Process([*uvicorn, f"--port={port}"], tmp_path / "web.log", cwd=ROOT) as server,
        httpx.Client(base_url=f"http://{HOST}:{port}", timeout=30, trust_env=False) as client,
    ):
        server.wait_until(lambda: listening(port), 60, "listening")
        yield client


def test_a_customer_sets_pauses_and_deletes_a_digest(web):
    assert web.put(DIGEST, json=WEEKLY).json()["next_run_at"].endswith("T00:00:00+00:00")
    assert web.get("/customers/7/digest").status_code == 404

    web.put(DIGEST, json=WEEKLY | {"paused": True})
    assert web.get(DIGEST).json()["state"] == "paused"

    assert web.delete(DIGEST).status_code == 204
    assert web.get(DIGEST).status_code == 404


def test_a_bad_request_is_refused_with_the_reason(web):
    reasons = {
        '{"cron": "0 0 30 2 *"}': "never occurs",
        '{"cron": "0 9 * * *", "task": "other"}': "expected a JSON object",
        "weekly": "expected a JSON object",
    }
    for body, reason in reasons.items():
        response = web.put(DIGEST, content=body)
        assert response.status_code == 422
        assert reason in response.json()["error"]

    assert web.get(DIGEST).status_code == 404


def test_a_digest_that_is_asked_for_reaches_the_worker(web, tmp_path):
    web.put(DIGEST, json=WEEKLY)
    run_id = web.post(f"{DIGEST}/runs").json()["id"]
    celery = [sys.executable, "-m", "celery", "-A", "examples.async_web"]
    solo = ["--pool=solo", "--without-mingle", "--loglevel=INFO"]

    def states():
        return {run["id"]: run["state"] for run in web.get(f"{DIGEST}/runs").json()}

    with (
        Process([*celery, "beat"], tmp_path / "beat.log", cwd=ROOT),
        Process([*celery, "worker", *solo], tmp_path / "worker.log", cwd=ROOT) as worker,
    ):
        wait_for(lambda: states().get(run_id) == "succeeded", 60)

    assert "sent a digest to customer 42" in worker.logs()
