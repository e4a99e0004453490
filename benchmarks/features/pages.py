"""Dashboard pages, health and history: `python -m benchmarks.features.pages [SCHEDULES...]`.

Each database has ten runs for each schedule. Pages are fetched over HTTP from a server in another
process. A cell is the median of several calls, and in brackets the first call.
"""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from http.client import HTTPConnection
from itertools import islice

from pymongo.database import Database

from celery_mongo_beat import Schedules
from celery_mongo_beat.health import check_health
from celery_mongo_beat.model.run import stable_id
from celery_mongo_beat.model.stored import BeatInfo
from devtools.ports import HOST, listening, reserved_port
from devtools.process import Process
from devtools.servers import Mongod

COUNTS = (100, 100_000)
RUNS_PER_SCHEDULE = 10
CALLS = 9
APP, TOKEN = "shop", "benchmark"
BUSY = "job-000001"  # has a tenth of all runs
SERVE = (
    "import sys; from celery_mongo_beat.web import serve; "
    "serve(sys.argv[1], port=int(sys.argv[2]), token=sys.argv[3])"
)


def keys_of(n: int) -> dict[str, object]:
    """Mostly daily crons, of which few are alike, with intervals and frequent crons among them."""
    when = {
        0: {"every": f"{30 + n % 90}m", "jitter": "5m"},
        1: {"cron": f"{n // 10 % 60} * * * *"},
        2: {"cron": "0 9 * * *"},
    }.get(n % 10, {"cron": f"{n % 60} {n // 60 % 24} * * *"})
    keys = {"task": f"shop.task{n % 20}", "kwargs": {"customer": n}, "group": f"group-{n % 50}"}
    return {**keys, **when, "queue": f"queue-{n % 4}"}


def run_of(n: int, count: int, now: datetime) -> dict[str, object]:
    slot = now - timedelta(seconds=n + 1)
    return {
        "_id": stable_id(n),
        "v": 1,
        "app": APP,
        "name": BUSY if n % 10 == 0 else f"job-{n % count:06}",
        "task": "shop.task0",
        "queue": "queue-0",
        "state": "failed" if n % 97 == 0 else "succeeded",
        **dict.fromkeys(("slot", "due_at", "sent_at", "started_at", "ended_at"), slot),
        "worker": "celery@worker-1",
    }


def fill(schedules: Schedules, database: Database, count: int) -> None:
    store = schedules.store
    store.apps.set_defaults("Europe/Berlin", "queue-0")
    schedules.add_many({f"job-{n:06}": keys_of(n) for n in range(count)})
    now = store.clock.now()
    runs = (run_of(n, count, now) for n in range(count * RUNS_PER_SCHEDULE))
    while chunk := list(islice(runs, 20_000)):
        database.celery_beat_runs.insert_many(chunk, ordered=False)
    recent = {"recent": ["succeeded:0123abcd"] * 20}
    database.celery_beat_schedules.update_many({}, {"$set": recent})
    database.celery_beat_schedules.update_many({"group": "group-7"}, {"$set": {"failures": 1}})
    store.beats.check_in(BeatInfo("beat", APP, "beat:1", (), now, now, timedelta(hours=1)))
    database.client.admin.command("fsync")  # so that no checkpoint runs during the measuring


@contextmanager
def pages_of(mongod: Mongod, url: str) -> Iterator[Callable[[str], None]]:
    with reserved_port() as port:
        argv = [sys.executable, "-c", SERVE, url, str(port), TOKEN]
        with Process(argv, mongod.folder / "dashboard.log") as server:
            server.wait_until(lambda: listening(port), 60, "serving the dashboard")

            def fetch(path: str) -> None:
                connection = HTTPConnection(HOST, port)
                connection.request("GET", path, headers={"Authorization": f"Bearer {TOKEN}"})
                response = connection.getresponse()
                body = response.read()
                connection.close()
                if response.status != 200:
                    raise RuntimeError(f"{path} answered {response.status}: {body!r}")

            fetch("/runs?app=none")  # connects to MongoDB
            yield fetch


def calls(
    schedules: Schedules, fetch: Callable[[str], None], count: int
) -> dict[str, Callable[[], object]]:
    deep = stable_id(count * RUNS_PER_SCHEDULE * 9 // 10)
    listed, one = f"/schedules?app={APP}", f"?app={APP}&name={BUSY}"
    paths = {
        "overview": "/",
        "list": listed,
        "list, deep page": f"{listed}&after=job-{count // 2:06}",
        "list, failing": f"{listed}&state=failing",
        "list, overdue": f"{listed}&state=overdue",
        "list, one queue": f"{listed}&queue=queue-3",
        "search, many matches": f"{listed}&search=task7",
        "search, one match": f"{listed}&search={count - 1:06}",
        "search, no match": f"{listed}&search=nothing",
        "schedule": f"/schedule{one}",
        "schedule, failed runs": f"/schedule{one}&state=failed",
        "runs": f"/runs?app={APP}",
        "edit form": f"/edit{one}",
    }
    history = schedules.history
    return {
        **{f"page: {label}": partial(fetch, path) for label, path in paths.items()},
        "check_health": partial(check_health, schedules),
        "history": history,
        "history by name": partial(history, BUSY),
        "history by state": partial(history, state="failed"),
        "history by name and state": partial(history, BUSY, state="failed"),
        "history, deep page": partial(history, before=deep),
        "history by name, deep page": partial(history, BUSY, before=deep),
    }


def measure(call: Callable[[], object]) -> str:
    taken = []
    for _ in range(CALLS):
        started = time.perf_counter()
        call()
        taken.append((time.perf_counter() - started) * 1000)
    return f"{statistics.median(taken):.1f} ({taken[0]:.0f})"


def column(count: int) -> dict[str, str]:
    with Mongod() as mongod, mongod.client() as client:
        url = mongod.url_for("pages")
        schedules = Schedules.connect(url, APP)
        fill(schedules, client["pages"], count)
        with pages_of(mongod, url) as fetch:
            timed = calls(schedules, fetch, count)
            cells = {label: measure(call) for label, call in timed.items()}
            long_ago = dict.fromkeys(("due_at", "created_at"), datetime(2020, 1, 1))
            client["pages"].celery_beat_schedules.update_many({}, {"$set": long_ago})
            for label in ("page: overview", "check_health"):
                cells[f"{label}, all overdue"] = measure(timed[label])
            return cells


def main(counts: list[int]) -> None:
    columns = [column(count) for count in counts]
    sizes = (f"{n:,} schedules, {n * RUNS_PER_SCHEDULE:,} runs" for n in counts)
    print(f"| ms: median (first) | {' | '.join(sizes)} |\n|---|{'---:|' * len(counts)}")
    for label in columns[0]:
        print(f"| {label} | {' | '.join(each[label] for each in columns)} |")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or list(COUNTS))
