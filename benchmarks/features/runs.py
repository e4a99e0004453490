"""What run records cost, and how beats share: `python -m benchmarks.features.runs`."""

import re
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from celery import Celery

from celery_mongo_beat import Schedules
from devtools.ports import reserved_port
from devtools.process import Process
from devtools.servers import Mongod, Redis
from devtools.waiting import wait_for

BURST, TASKS, LINKS = 10_000, 2000, 30

APP = """
import os
from celery import Celery
from celery_mongo_beat.store.runs import Runs

app = Celery("runs", broker={broker!r}, beat_scheduler="mongo", mongo_beat_url={url!r})
app.conf.mongo_beat_metrics_port = os.environ.get("METRICS_PORT")
if os.environ.get("NO_HISTORY"):
    Runs.record_sent = lambda *args: None

@app.task(name="t")
def t():
    pass
"""


class Site(ExitStack):
    """Servers and a project of its own."""

    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        url, broker = self.enter_context(Mongod(cache_gb=2)).url, self.enter_context(Redis())
        (self.folder / "proj.py").write_text(APP.format(broker=broker.url, url=url))
        self.app = Celery("runs", broker=broker.url, mongo_beat_url=url, set_as_current=False)
        self.schedules, self.redis = Schedules(self.app), self.enter_context(broker.client())

    def celery(self, *args: str, **env: str) -> Process:
        argv = [sys.executable, "-m", "celery", "-A", "proj", *args]
        return self.enter_context(Process(argv, self.folder / "log", cwd=self.folder, env=env))

    def worker(self) -> Process:
        return self.celery("worker", "--pool=solo", "--without-mingle", "--without-gossip")

    def queued(self) -> int:
        return int(self.redis.llen("celery"))

    def add_burst(self, count: int, seconds: float) -> float:
        at = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
        self.schedules.add_many({f"s{n}": {"task": "t", "at": at} for n in range(count)})
        return at.timestamp()

    def seconds_until_queued(self, count: int, since: float) -> float:
        time.sleep(max(since - time.time(), 0))
        while self.queued() < count:
            time.sleep(0.001)
        return time.time() - since


def last_of_burst(**env: str) -> float:
    with Site() as site:
        instant = site.add_burst(BURST, 9)
        site.celery("beat", **env)
        return site.seconds_until_queued(BURST, instant)


def history_cost() -> str:
    pairs = [(last_of_burst(), last_of_burst(NO_HISTORY="1")) for _ in range(3)]
    with_it, without = (median(each) for each in zip(*pairs, strict=True))
    return f"{with_it:.3f} s with history, {without:.3f} s without"


def wasted_claims(count: int, seconds: float) -> str:
    with Site() as site, reserved_port() as one, reserved_port() as other:
        for port in (one, other):
            site.celery("beat", METRICS_PORT=str(port))
        wait_for(lambda: len(site.schedules.store.beats.read()) == 2)
        time.sleep(1.5)  # until each has seen the other
        site.seconds_until_queued(count, site.add_burst(count, seconds))
        pages = [urlopen(f"http://127.0.0.1:{port}").read().decode() for port in (one, other)]

    def claims(outcome: str) -> list[int]:
        pattern = rf'claims_total{{.*"{outcome}"}} (\d+)'
        return [int(re.findall(pattern, page)[0]) for page in pages]

    return f"won {' and '.join(f'{n:,}' for n in claims('won'))}, wasted {sum(claims('lost')):,}"


def time_per_task(*, scheduled: bool) -> str:
    with Site() as site:
        if scheduled:
            site.celery("beat")
            site.seconds_until_queued(TASKS, site.add_burst(TASKS, 0))
        for _ in range(0 if scheduled else TASKS):
            site.app.send_task("t")
        site.worker()
        wait_for(lambda: site.queued() < TASKS - 100, 60)
        left, began = site.queued(), time.perf_counter()
        wait_for(lambda: not site.queued(), 120)
        return f"{(time.perf_counter() - began) / left * 1000:.2f} ms"


def chain_gaps() -> str:
    with Site() as site:
        links = {f"c{n}": {"task": "t", "then": f"c{n + 1}"} for n in range(LINKS)}
        site.schedules.add_many(links | {f"c{LINKS}": {"task": "t"}})
        site.celery("beat")
        site.worker()
        site.schedules.run_now("c0")
        wait_for(lambda: site.schedules.history(f"c{LINKS}", state="succeeded"), 60)
        runs = [site.schedules.history(f"c{n}")[0] for n in range(LINKS + 1)]
    gaps = [(b.started_at - a.ended_at).total_seconds() for a, b in pairwise(runs)]
    return f"median {median(gaps):.3f} s, worst {max(gaps):.3f} s"


ROWS = {
    f"last message of a burst of {BURST:,}, median of 3": history_cost,
    f"claims of two beats, {BURST:,} due in 8 s": lambda: wasted_claims(BURST, 8),
    f"claims of two beats, {3 * BURST:,} overdue": lambda: wasted_claims(3 * BURST, -60),
    "an empty task in a solo worker, sent by hand": lambda: time_per_task(scheduled=False),
    "the same, sent by a schedule": lambda: time_per_task(scheduled=True),
    f"from a parent's end to its child's start, {LINKS} links": chain_gaps,
}

if __name__ == "__main__":
    print("| measure | result |\n|---|---|")
    for label, measure in ROWS.items():
        print(f"| {label} | {measure()} |", flush=True)
