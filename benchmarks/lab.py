"""One scheduler's run of one scenario: a project folder, servers, beats and the observer."""

import json
import os
import shutil
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks.observer import Observer
from benchmarks.queues import RabbitQueues, RedisQueues
from benchmarks.schedulers import Scheduler
from benchmarks.subject.entry import Entry
from devtools.process import Process
from devtools.rabbitmq import RabbitMQ
from devtools.servers import Redis
from devtools.waiting import wait_for

STORING_TIMEOUT = 1800


class Lab(ExitStack):
    def __init__(self, scheduler: Scheduler, python: Path, options: Namespace) -> None:
        super().__init__()
        self.scheduler = scheduler
        self.python = python
        self.options = options
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        self.beats: list[Process] = []

    def set_up(
        self,
        queues: Sequence[str],
        *,
        rabbitmq: bool = False,
        result_backend: bool = False,
        **extra_settings: Any,
    ) -> Observer:
        """Start the servers, write the project, and begin to watch these queues."""
        # No result expiry, so that Celery adds no clean-up schedule of its own.
        settings: dict[str, Any] = {"timezone": "UTC", "result_expires": None}
        broker = self.enter_context(RabbitMQ() if rabbitmq else Redis())
        settings["broker_url"] = broker.url
        if rabbitmq:
            settings["broker_transport_options"] = {"confirm_publish": True}
        if result_backend:
            settings["result_backend"] = self.enter_context(Redis()).url
        self.store = self.enter_context(self.scheduler.store()) if self.scheduler.store else None
        if self.store:
            settings[self.scheduler.url_setting] = self.store.url
        settings |= self.scheduler.settings | extra_settings | dict(self.options.set)
        (self.folder / "settings.json").write_text(json.dumps(settings))
        shutil.copytree(Path(__file__).with_name("subject"), self.folder / "subject")

        watched = (RabbitQueues if rabbitmq else RedisQueues)(broker, queues)
        self.callback(watched.close)
        observer = Observer(watched)
        self.callback(observer.stop)
        return observer

    def put(self, entries: Iterable[Entry], action: str = "fill") -> dict[str, float]:
        """Store entries from a process of the project's, and return the action's timings."""
        with (self.folder / "entries.jsonl").open("w") as file:
            file.writelines(f"{json.dumps(entry)}\n" for entry in entries)
        if self.scheduler.static:
            return {}
        process = self._start(action, "subject", self.scheduler.name, action)
        process.wait_until(lambda: process.returncode == 0, STORING_TIMEOUT, "storing the entries")
        return json.loads((self.folder / "timings.json").read_text())

    def start_beat(self) -> Process:
        name = f"beat{len(self.beats) + 1}"
        app = f"subject.{self.scheduler.name}:app" if self.scheduler.sets_up_app else "subject.app"
        self.beats.append(self._start(name, "celery", "-A", app, "beat", f"--schedule={name}.db"))
        return self.beats[-1]

    def wait_until(self, condition: Callable[[], object], timeout: float) -> bool:
        """False if the time ran out. A beat that exits ends the scenario."""
        try:
            wait_for(lambda: self.check_beats() or condition(), timeout)
        except TimeoutError:
            return False
        return True

    def check_beats(self) -> None:
        for beat in self.beats:
            if not beat.running:
                raise RuntimeError(f"{beat.name} exited:\n{beat.logs()[-1000:]}")

    def _start(self, name: str, *module_and_args: str) -> Process:
        # These outrank the project's settings, and could point it at a developer's real servers.
        outranking = [key for key in os.environ if key.startswith(("CELERY_", "DJANGO_", "MONGO_"))]
        process = Process(
            [self.python, "-m", *module_and_args],
            self.folder / f"{name}.log",
            cwd=self.folder,
            env=dict.fromkeys(outranking),
        )
        self.callback(process.kill)
        return process.start()
