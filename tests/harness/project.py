"""A user's Celery project in a temporary folder, run by the real `celery` command."""

import itertools
import json
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from celery import Celery
from pytest_celery import CeleryBrokerCluster, CeleryTestSetup, CeleryWorkerCluster

from devtools.process import Process
from devtools.server import Server
from devtools.waiting import wait_for
from tests.harness.messages import Message, messages
from tests.harness.nodes import (
    BeatNode,
    BrokerNode,
    LocalNode,
    ProcessContainer,
    ServerContainer,
    WorkerNode,
)

Environment = Mapping[str, str | None] | None

# Settings are pickled because a crontab or a Queue has no repr that Python can read back.
PREAMBLE = """\
import json, os, pickle, time

from celery import Celery, current_task

app = Celery({name!r})
app.conf.update(pickle.loads({settings!r}))


def note(label, /, *, _clock=time.time, **facts):
    line = dict(label=label, time=_clock(), pid=os.getpid())
    for key in ("id", "retries", "delivery_info"):
        line[key] = getattr(current_task.request, key) if current_task else None
    # One unbuffered append, so that lines from several processes never mix.
    with open({notes!r}, "ab", buffering=0) as file:
        file.write(json.dumps(line | facts, default=str).encode() + b"\\n")


"""

# Workers of different projects share a broker, where their names must differ.
_node_numbers = itertools.count(1)


class Project:
    """`servers` are those that `broker_url` may point to, for the broker node of `setup`."""

    def __init__(
        self, folder: Path, name: str, module: str | None = None, servers: Iterable[Server] = ()
    ) -> None:
        self.folder = folder
        self.name = name
        self.module = module or name.replace("-", "_").replace(".", "_")
        self.settings: dict[str, Any] = {}
        self.nodes: list[LocalNode] = []
        self._servers = list(servers)
        self._apps: list[Celery] = []
        self._notes = folder / "notes.jsonl"
        self._notes.touch()

    def rewrite(self, code: str = "", **settings: Any) -> None:
        """Deploy new code, for processes started from now on. Earlier settings stay unless None."""
        merged = self.settings | settings
        self.settings = {key: value for key, value in merged.items() if value is not None}
        preamble = PREAMBLE.format(
            name=self.name, settings=pickle.dumps(self.settings), notes=str(self._notes)
        )
        draft = self.folder / "draft"
        draft.write_text(preamble + textwrap.dedent(code))
        draft.replace(self.folder / f"{self.module}.py")
        # Python trusts cached byte code if the source has the same size and second.
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
        self._apps.append(Celery(self.name, set_as_current=False))
        self.app.conf.update(self.settings)

    @property
    def app(self) -> Celery:
        """An app in this process, with the project's name and settings but none of its code."""
        return self._apps[-1]

    @property
    def setup(self) -> CeleryTestSetup:
        url = self.settings.get("broker_url", "")
        workers = [node for node in self.nodes if isinstance(node, WorkerNode)]
        brokers = [
            BrokerNode(ServerContainer(server, url), self.app)
            for server in self._servers
            if server.address in url
        ]
        return CeleryTestSetup(
            worker_cluster=CeleryWorkerCluster(*workers) if workers else None,
            broker_cluster=CeleryBrokerCluster(*brokers) if brokers else None,
            backend_cluster=None,
            app=self.app,
        )

    def beat(self, *args: str, env: Environment = None) -> BeatNode:
        """Start a beat and return at once; `.ready()` waits until its scheduler is being built."""
        process = self._process(self._node_name("beat"), ["beat", "--loglevel=INFO", *args], env)
        node = BeatNode(ProcessContainer(process.start(), "beat: Starting"), self.app)
        self.nodes.append(node)
        return node

    def worker(
        self,
        *args: str,
        pool: str = "solo",
        concurrency: int | None = None,
        env: Environment = None,
        wait: bool = True,
    ) -> WorkerNode:
        name = self._node_name("worker")
        hostname = f"{name}@localhost"
        flags = [
            "--loglevel=INFO",
            f"--hostname={hostname}",
            f"--pool={pool}",
            f"--concurrency={concurrency or (1 if pool == 'solo' else 2)}",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        process = self._process(name, ["worker", *flags, *args], env)
        node = WorkerNode(ProcessContainer(process.start(), f"{hostname} ready."), self.app)
        self.nodes.append(node)
        if wait:
            node.ready()
        return node

    def celery(
        self, *args: str, env: Environment = None, timeout: float = 60
    ) -> subprocess.CompletedProcess[str]:
        """Run a `celery -A` command to its end."""
        variables = {**os.environ, **_environment(env)}
        return subprocess.run(
            self._command(args),
            cwd=self.folder,
            env={key: value for key, value in variables.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )

    def notes(self, label: str | None = None) -> list[dict[str, Any]]:
        *lines, _unfinished = self._notes.read_text().split("\n")
        return [note for note in map(json.loads, lines) if label in (None, note["label"])]

    def wait_for_notes(
        self, label: str | None, count: int = 1, timeout: float = 30
    ) -> list[dict[str, Any]]:
        """Wait for at least `count` notes with this label, and return all of them."""
        wait_for(lambda: len(self.notes(label)) >= count, timeout, f"{count} notes of {label!r}")
        return self.notes(label)

    def messages(self, queue: str = "celery") -> list[Message]:
        return messages(self.settings["broker_url"], queue)

    def wait_for_messages(
        self, count: int = 1, queue: str = "celery", timeout: float = 30
    ) -> list[Message]:
        """Wait for at least `count` messages in the queue, and return all of them."""
        wait_for(
            lambda: len(self.messages(queue)) >= count, timeout, f"{count} messages in {queue!r}"
        )
        return self.messages(queue)

    def close(self) -> None:
        for node in self.nodes:
            node.teardown()
        for app in self._apps:
            app.close()

    def _node_name(self, role: str) -> str:
        return f"{self.module}-{role}{next(_node_numbers)}"

    def _command(self, args: Iterable[str]) -> list[str]:
        return [sys.executable, "-m", "celery", "-A", self.module, *map(str, args)]

    def _process(self, name: str, args: Iterable[str], env: Environment) -> Process:
        log = self.folder / f"{name}.log"
        return Process(self._command(args), log, cwd=self.folder, env=_environment(env))


def _environment(env: Environment) -> dict[str, str | None]:
    # CI runs as root, where a worker that accepts pickle would refuse to start.
    return {"PYTHONUNBUFFERED": "1", "C_FORCE_ROOT": "1", **(env or {})}
