"""The demo's servers and processes."""

import os
import re
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from celery_mongo_beat import Schedules
from devtools.process import Process
from devtools.servers import Mongod, Redis

ROOT = Path(__file__).resolve().parents[2]


class Stage:
    """Everything that it starts ends with `cleanup`."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self.mongod = cleanup.enter_context(Mongod())
        self.redis = cleanup.enter_context(Redis())
        self.logs = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="demo-")))
        self.beats: dict[str, list[Process]] = {}
        self.workers: dict[str, Process] = {}

    def schedules(self, app: str) -> Schedules:
        return Schedules.connect(self.mongod.url, app)

    def start_beat(self, app: str) -> None:
        beats = self.beats.setdefault(app, [])
        beats.append(self._celery(f"{app}-beat-{len(beats) + 1}", app, "beat", "--loglevel=INFO"))

    def start_worker(self, app: str) -> None:
        flags = [f"--hostname={app}@demo", "--pool=solo", "--without-mingle", "--without-gossip"]
        self.workers[app] = self._celery(f"{app}-worker", app, "worker", "--loglevel=INFO", *flags)

    def wait_for_workers(self) -> None:
        for worker in self.workers.values():
            _wait_for_log(worker, r"@demo ready\.")

    def wait_for_beats(self) -> None:
        for beats in self.beats.values():
            for beat in beats:
                _wait_for_log(beat, r"Schedules: ")

    def start_dashboard(self) -> str:
        """Returns its address."""
        process = self._celery("dashboard", "billing", "mongo-beat", "dashboard", "--port=0")
        return _wait_for_log(process, r"Dashboard: (\S+)\n")[1]

    def _celery(self, name: str, app: str, *args: str) -> Process:
        # The caller's own variables could point these processes at real servers.
        inherited = [key for key in os.environ if key.startswith(("CELERY_", "MONGO_BEAT_"))]
        env = dict.fromkeys(inherited) | {
            "MONGO_BEAT_URL": self.mongod.url,
            "CELERY_BROKER_URL": self.redis.url,
            "PYTHONUNBUFFERED": "1",
        }
        argv = [sys.executable, "-m", "celery", "-A", f"examples.{app}", *args]
        process = Process(argv, self.logs / f"{name}.log", cwd=ROOT, env=env)
        self._cleanup.callback(process.kill)
        return process.start()


def _wait_for_log(process: Process, pattern: str) -> re.Match[str]:
    process.wait_until(lambda: re.search(pattern, process.logs()), 90, f"{process.name}'s start")
    match = re.search(pattern, process.logs())
    assert match
    return match
