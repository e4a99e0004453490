"""The demo, run as a user runs it."""

import re
import signal
import sys
from collections import Counter
from datetime import timedelta

import httpx
import psutil
import pytest

from celery_mongo_beat import RunRecord
from devtools.process import Process
from examples.demo.audit import Audit, audit, slots_between
from examples.demo.stage import ROOT
from tests.harness.stepping import utc


@pytest.fixture
def scratch(tmp_path):
    """Where the demo keeps its data."""
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


def demo(scratch, *args):
    argv = [sys.executable, "-m", "examples.demo", *args]
    return Process(argv, scratch.with_name("demo.log"), cwd=ROOT, env={"TMPDIR": str(scratch)})


def wait_for_line(process, text):
    process.wait_until(lambda: text in process.logs(), 150, f"printing {text!r}")


def servers_and_nodes(process):
    children = psutil.Process(process.pid).children()
    assert {"mongod", "redis-server"} <= {child.name() for child in children}
    return children


def test_the_demo_shows_its_scenes_and_ends_by_itself(scratch):
    with demo(scratch) as process:
        wait_for_line(process, "Dashboard: ")
        started = servers_and_nodes(process)
        address, token = re.search(r"Dashboard: (\S+)#token=(\S+)", process.logs()).groups()
        with httpx.Client(base_url=address, follow_redirects=True, trust_env=False) as browser:
            assert "reports" in browser.post("sign-in", data={"token": token}).text

        assert process.wait(150) == 0, process.logs()

    assert "ran on reports@demo, after its parent" in process.logs()
    assert "try 3 of charge-42 came from queue billing-retries" in process.logs()
    assert re.search(r"\d\d slots were due: 0 lost, 0 executed twice", process.logs())
    assert not any(each.is_running() for each in started)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize(
    ("line", "code"),
    [("2. Runs arrive", 130), pytest.param("Still running", 0, marks=pytest.mark.slow)],
)
def test_ctrl_c_leaves_nothing_behind(scratch, line, code):
    with demo(scratch, "--stay") as process:
        wait_for_line(process, line)
        started = servers_and_nodes(process)

        process.send_signal(signal.SIGINT)

        assert process.wait() == code
    assert "Traceback" not in process.logs()
    assert not any(each.is_running() for each in started)
    assert not list(scratch.iterdir())


def test_the_audit_notices_lost_and_doubled_slots():
    owed = slots_between(utc("08:00"), utc("08:03"), timedelta(minutes=1))
    history = [RunRecord(str(n), "app", "name", "succeeded", owed[n]) for n in range(3)]

    assert audit(owed, history, Counter({"0": 1, "1": 2})) == Audit(owed=4, lost=2, doubled=1)
