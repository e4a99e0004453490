"""Validate, sync and export large files: `python -m benchmarks.features.files [COUNT...]`."""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from celery import Celery

from celery_mongo_beat import Schedules
from celery_mongo_beat.model.rules import read_rules
from celery_mongo_beat.model.schedule import slot_after
from celery_mongo_beat.sync.validate import validate_files
from devtools.servers import Mongod

COUNTS = (100, 10_000, 100_000)
STEPS = ("validate", "first sync", "unchanged sync", "export")


def shared_cron(n: int) -> str:
    return f"{n % 60} 9 * * MON-FRI"


def own_cron(n: int) -> str:
    return f"{n % 60} {n // 60 % 24} {n // 1440 % 28 + 1} 1-{12 - n // 40320 % 12} *"


# Schedules with the same rules share one parse, so the number of different rules matters.
TIMES = {"60 crons": shared_cron, "all different": own_cron}


def lines(count: int, cron: Callable[[int], str]) -> Iterator[str]:
    yield "timezone: Europe/Berlin\nschedules:\n"
    for n in range(count):
        yield f"  report-{n}:\n    task: build\n    kwargs: {{customer: {n}}}\n"
        yield f'    cron: "{cron(n)}"\n'


def build(customer: int) -> None:
    """The task that every schedule names."""


def seconds(step: Callable[[], object]) -> float:
    # Each step is normally the first thing that a new process does.
    read_rules.cache_clear()
    slot_after.cache_clear()
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def measure(url: str, path: Path, count: int) -> list[float]:
    app = Celery("files", set_as_current=False)
    app.conf.mongo_beat_url = url
    app.task(name="build", shared=False)(build)
    schedules = Schedules(app)
    schedules.store.prepare()

    def sync_again() -> None:
        plan = schedules.sync(path)
        if not plan.in_sync or plan.unchanged != count:
            sys.exit(f"the second sync found: {plan.summary()}")

    return [
        seconds(lambda: validate_files([str(path)], app)),
        seconds(lambda: schedules.sync(path)),
        seconds(sync_again),
        seconds(schedules.export),
    ]


def main(counts: list[int]) -> None:
    print(f"| schedules | times | {' | '.join(STEPS)} |\n|---:|---|{'---:|' * len(STEPS)}")
    with Mongod() as server, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "schedules.yaml")
        for count in counts:
            for index, (label, cron) in enumerate(TIMES.items()):
                path.write_text("".join(lines(count, cron)))
                taken = measure(server.url_for(f"files_{count}_{index}"), path, count)
                cells = " | ".join(f"{each:.2f} s" for each in taken)
                print(f"| {count:,} | {label} | {cells} |", flush=True)


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or list(COUNTS))
