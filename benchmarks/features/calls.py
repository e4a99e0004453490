"""Each call of `Schedules`: `python -m benchmarks.features.calls [COUNT...]`."""

import sys
import time
from collections.abc import Callable, Iterator
from statistics import median

from celery import Celery

from celery_mongo_beat import Schedules
from devtools.servers import Mongod

COUNTS = (100, 100_000)
REPEATS = 21

Call = Callable[[int], object]


def calls(schedules: Schedules, count: int) -> Iterator[tuple[str, int, Call]]:
    """Each call's label, how often to time it, and the call for the n-th time."""
    many = {
        f"s{n}": {"task": "t", "cron": f"{n % 60} 9 * * *", "args": [n], "group": f"g{n % 10}"}
        for n in range(count)
    }
    yield "add_many, all", 1, lambda _: schedules.add_many(many)
    yield "add", REPEATS, lambda n: schedules.add(f"new{n}", task="t", every="1h")
    yield "get", REPEATS, lambda n: schedules.get(f"s{n}")
    yield "update", REPEATS, lambda n: schedules.update(f"s{n}", args=["changed"])
    yield "pause", REPEATS, lambda n: schedules.pause(f"s{n}")
    yield "resume", REPEATS, lambda n: schedules.resume(f"s{n}")
    yield "run_now", REPEATS, lambda n: schedules.run_now(f"s{n}")
    yield "upcoming, 100", REPEATS, lambda n: schedules.upcoming(f"s{n}", 100)
    yield (
        "backfill, a year",
        REPEATS,
        lambda n: schedules.backfill(f"s{n}", "2021-01-01", "2021-12-31"),
    )
    yield "list, a page of 50", REPEATS, lambda _: schedules.list(after="s5", limit=50)
    yield "list, search with no match", 3, lambda _: schedules.list(search="nothing")
    yield "count", 3, lambda _: schedules.count()
    yield "remove", REPEATS, lambda n: schedules.remove(f"new{n}")
    yield "pause_group, a tenth", 1, lambda _: schedules.pause_group("g3")
    yield "resume_group, a tenth", 1, lambda _: schedules.resume_group("g3")
    yield "pause_all", 1, lambda _: schedules.pause_all()
    yield "resume_all", 1, lambda _: schedules.resume_all()
    yield "remove_group, a tenth", 1, lambda _: schedules.remove_group("g3")


def milliseconds(call: Call, n: int) -> float:
    began = time.perf_counter()
    call(n)
    return (time.perf_counter() - began) * 1000


def main(counts: list[int]) -> None:
    rows: dict[str, list[str]] = {}
    with Mongod(cache_gb=2) as server:
        for count in counts:
            url = server.url_for(f"calls_{count}")
            schedules = Schedules(Celery("calls", mongo_beat_url=url, set_as_current=False))
            schedules.store.prepare()
            for label, repeats, call in calls(schedules, count):
                taken = median(milliseconds(call, n) for n in range(repeats))
                rows.setdefault(label, []).append(f"{taken:,.1f}")
    print(f"| call, in ms | {' | '.join(f'{count:,} stored' for count in counts)} |")
    print(f"|---|{'---:|' * len(counts)}")
    for label, cells in rows.items():
        print(f"| {label} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or list(COUNTS))
