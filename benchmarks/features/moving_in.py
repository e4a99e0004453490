"""Converting and importing: `python -m benchmarks.features.moving_in [COUNT...]`."""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from celery_mongo_beat import Schedules
from celery_mongo_beat.sync.importers import read_scheduler
from celery_mongo_beat.sync.quartz import convert_files
from devtools.servers import Mongod, Redis

COUNTS = (100, 10_000)
NOW = datetime.now(UTC)


def crontab(n: int) -> dict[str, str]:
    """1,440 different ones: a real set shares some, and caches must not hide the rest."""
    return {"minute": str(n % 60), "hour": str(n // 60 % 24)}


def last_run(n: int) -> datetime:
    return NOW - timedelta(seconds=n)


def quartz_cron(n: int) -> str:
    return "0 {minute} {hour} * * ?".format(**crontab(n))


def quartz_xml(count: int) -> str:
    jobs = (
        f"<job><name>job-{n}</name><job-class>com.acme.ReportJob</job-class><job-data-map>"
        f"<entry><key>id</key><value>{n}</value></entry></job-data-map></job>\n"
        f"<trigger><cron><name>daily-{n}</name><job-name>job-{n}</job-name>"
        f"<cron-expression>{quartz_cron(n)}</cron-expression></cron></trigger>\n"
        for n in range(count)
    )
    return f"<job-scheduling-data><schedule>{''.join(jobs)}</schedule></job-scheduling-data>"


def synchronizer_yaml(count: int) -> str:
    jobs = (
        f"    - job-name: job-{n}\n      job-class: com.acme.ReportJob\n"
        f"      job-data-map: {{id: {n}}}\n"
        f'      triggers: [{{name: daily, expressions: ["{quartz_cron(n)}"]}}]\n'
        for n in range(count)
    )
    return "schedule:\n- group: reports\n  jobs:\n" + "".join(jobs)


def task(n: int, **fields: Any) -> dict[str, Any]:
    return {"name": f"job-{n}", "task": "reports.build", "enabled": True, **fields}


def fill_celerybeat_mongo(mongod: Mongod, count: int) -> str:
    with mongod.client() as client:
        client[f"old_{count}"].schedules.insert_many(
            task(n, args=[n], crontab=crontab(n), last_run_at=last_run(n), total_run_count=1)
            for n in range(count)
        )
    return mongod.url_for(f"old_{count}")


def fill_redbeat(redis: Redis, count: int) -> str:
    with redis.client(1) as client, client.pipeline() as pipe:
        pipe.flushdb()
        for n in range(count):
            definition = task(n, args=[n], schedule={"__type__": "crontab", **crontab(n)})
            parts = ("year", "month", "day", "hour", "minute", "second")
            last = {"__type__": "datetime", **{part: getattr(last_run(n), part) for part in parts}}
            meta = {"last_run_at": last, "total_run_count": 1}
            fields = {"definition": json.dumps(definition), "meta": json.dumps(meta)}
            pipe.hset(f"redbeat:job-{n}", mapping=fields)
            pipe.zadd("redbeat::schedule", {f"redbeat:job-{n}": 1})
        pipe.execute()
    return redis.url_for(1)


def django_dump(count: int) -> str:
    rows = []
    for n in range(count):
        fields = task(n, args=f"[{n}]", crontab=n + 1, last_run_at=last_run(n), total_run_count=1)
        for model, values in (("crontabschedule", crontab(n)), ("periodictask", fields)):
            rows.append({"model": f"django_celery_beat.{model}", "pk": n + 1, "fields": values})
    return json.dumps(rows, default=datetime.isoformat)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def move_in(schedules: Schedules, kind: str, source: str) -> None:
    schedules.reconcile(read_scheduler(kind, source, "Europe/Berlin").declarations)


def measure(count: int, mongod: Mongod, redis: Redis, folder: Path) -> dict[str, float]:
    def saved(text: str) -> str:
        (folder / "source").write_text(text)
        return str(folder / "source")

    times = {
        f"convert {name}": seconds(partial(convert_files, [saved(write(count))]))
        for name, write in (("XML", quartz_xml), ("synchronizer YAML", synchronizer_yaml))
    }
    for kind, source in {
        "celerybeat-mongo": fill_celerybeat_mongo(mongod, count),
        "redbeat": fill_redbeat(redis, count),
        "django-celery-beat": saved(django_dump(count)),
    }.items():
        schedules = Schedules.connect(mongod.url_for("new"), app_name=f"{kind}-{count}")
        schedules.store.prepare()
        for label in (f"import {kind}", f"import {kind} again"):
            times[label] = seconds(partial(move_in, schedules, kind, source))
        assert schedules.count() == count
    return times


def main() -> None:
    counts = [int(word) for word in sys.argv[1:]] or COUNTS
    with Mongod() as mongod, Redis() as redis, tempfile.TemporaryDirectory() as folder:
        columns = [measure(count, mongod, redis, Path(folder)) for count in counts]
    print("| step |", " | ".join(f"{count:,} schedules" for count in counts), "|")
    print("|---" * (len(counts) + 1) + "|")
    for step in columns[0]:
        print(f"| {step} |", " | ".join(f"{column[step]:.2f} s" for column in columns), "|")


if __name__ == "__main__":
    main()
