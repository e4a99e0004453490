"""The time of each whole command: `python -m benchmarks.features.commands [COUNT...]`."""

import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from benchmarks.features.files import lines, shared_cron
from celery_mongo_beat import Schedules
from celery_mongo_beat.model.run import Run
from celery_mongo_beat.model.stored import BeatInfo, Filter
from celery_mongo_beat.store.runs import Sent
from celery_mongo_beat.store.schedules import chunks
from devtools.servers import Mongod

COUNTS = (100, 100_000)
SCRIPT = Path(sysconfig.get_path("scripts")) / "celery-mongo-beat"
SAMPLE = Path(__file__).parents[2] / "tests" / "data" / "migration" / "django-celery-beat.json"
JOBS = """<job-scheduling-data><schedule>
<job><name>report</name><job-class>com.acme.ReportJob</job-class></job>
</schedule></job-scheduling-data>"""

# These can be repeated, so each is given the best of three.
REPEATED = (
    "--version",
    "--help",
    "next '0 9 * * MON'",
    "schema",
    "convert jobs.xml",
    "list",
    "list --state error",
    "list --search report-99",
    "health",
    "show report-1",
    "next report-1",
    "history",
    "history report-1",
    "calendar list",
    "backfill report-1 2025-01-01 2025-01-31 --dry-run",
)
ONCE = (
    "add extra --task build --every 1h",
    "update extra --every 2h",
    "pause extra",
    "resume extra",
    "run extra",
    "reset extra",
    "remove extra",
    "calendar set weekend --weekdays sat-sun",
    f"import django-celery-beat {SAMPLE.name} --timezone UTC --dry-run",
    "list --all",
    "list --json",
    "export",
    "validate schedules.yaml",
    "sync schedules.yaml --check",
    "pause --all",
    "resume --all",
)
FIRST = "sync schedules.yaml --app bench"


def seconds(command: str, url: str, folder: Path) -> float:
    # As after `pip install`, which compiles each module once.
    with_byte_code = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(folder / "pyc")}
    start = time.perf_counter()
    done = subprocess.run(
        [SCRIPT, *shlex.split(command)],
        cwd=folder,
        env=os.environ | {"MONGO_BEAT_URL": url} | with_byte_code,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if done.returncode:
        sys.exit(f"`{command}` exited with {done.returncode}: {done.stderr}")
    return time.perf_counter() - start


def add_beat_and_history(url: str) -> None:
    """A check-in that outlasts the benchmark, and one run of each schedule."""
    store, now = Schedules.connect(url, "bench").store, datetime.now(UTC)
    store.beats.check_in(BeatInfo("beat", "bench", "beat", (), now, now, timedelta(hours=1)))
    for some in chunks(store.schedules.each(Filter())):
        sends = [Sent(each, Run(each.uid, now, now, 5), "q", now, now, None) for each in some]
        store.runs.record_sent(sends, "beat")


def measure(count: int) -> dict[str, float]:
    with Mongod(cache_gb=1) as server, tempfile.TemporaryDirectory() as name:
        folder, url = Path(name), server.url
        (folder / "schedules.yaml").write_text("".join(lines(count, shared_cron)))
        (folder / "jobs.xml").write_text(JOBS)
        (folder / SAMPLE.name).write_bytes(SAMPLE.read_bytes())
        seconds("--help", url, folder)
        first = {FIRST: seconds(FIRST, url, folder)}
        add_beat_and_history(url)
        best = {each: min(seconds(each, url, folder) for _ in range(3)) for each in REPEATED}
        return best | {each: seconds(each, url, folder) for each in ONCE} | first


def main() -> None:
    counts = [int(each) for each in sys.argv[1:]] or COUNTS
    results = [measure(count) for count in counts]
    print("| command |", *(f"{count:,} schedules |" for count in counts))
    print("|---|" + "---:|" * len(counts))
    for command in results[0]:
        print(f"| `{command}` |", *(f"{each[command]:.2f} s |" for each in results))


if __name__ == "__main__":
    main()
