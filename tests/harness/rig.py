"""A project that can be made to fail at any step, and whose executions are counted."""

import json
import signal
import uuid
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import psutil
import redis

from celery_mongo_beat import Schedules
from devtools.waiting import wait_for
from tests.harness import tripwires
from tests.harness.accounts import Accounts, Broken
from tests.harness.nodes import BeatNode, LocalNode, WorkerNode
from tests.harness.project import Project

CODE = f"""
import sys

sys.path.append({str(Path(__file__).parents[2])!r})

from celery import Task
from tests.harness import tripwires

app.conf.update(json.loads(os.environ["NODE_SETTINGS"]))
tripwires.install()


class OwnSending(Task):
    def apply_async(self, *args, **kwargs):
        result = super().apply_async(*args, **kwargs)
        tripwires.passing("mid-publish")
        return result


def count(**kwargs):
    run = current_task.request.headers
    facts = dict(name=run["mongo_beat_schedule"], slot=run["mongo_beat_slot"], kwargs=kwargs)
    tripwires.passing("in-task", lambda: note("cut-short", **facts))
    note("ran", **facts)


app.task(name="count")(count)
app.task(name="count-singly", base=OwnSending)(count)  # Beat cannot send these as a batch.


@app.task(name="marker")
def marker(label):
    note(label)
"""

PATIENCE = 45


class Rig:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.schedules = Schedules(project.app)
        self.owed: dict[str, list[datetime]] = {}

    def beat(self, *args: str, **settings: Any) -> BeatNode:
        """`settings` are for this process alone, such as a URL that leads through a proxy."""
        return self.project.beat(*args, env={"NODE_SETTINGS": json.dumps(settings)})

    def worker(self, *args: str, pool: str = "solo", **settings: Any) -> WorkerNode:
        env = {"NODE_SETTINGS": json.dumps(settings)}
        return self.project.worker(*args, pool=pool, concurrency=1, env=env, wait=False)

    def owe(
        self,
        names: Sequence[str] = ("a", "b", "c"),
        slots: int = 4,
        every: float = 0.5,
        start: datetime | None = None,
        **keys: Any,
    ) -> None:
        """Add schedules with a known set of slots. By default each slot must be executed."""
        start = start or datetime.now(UTC) + timedelta(seconds=0.5)
        start = start.replace(microsecond=start.microsecond // 1000 * 1000)
        times = [start + timedelta(seconds=every * n) for n in range(slots)]
        end = times[-1] + timedelta(seconds=every / 2)
        keys = {"task": "count", "misfire": "all", **keys}
        keys |= {"every": every, "start_at": start, "end_at": end}
        self.schedules.add_many(dict.fromkeys(names, keys))
        self.owed |= dict.fromkeys(names, times)

    def arm(self, point: str, number: int = signal.SIGKILL) -> None:
        tripwires.arm(self.project.folder, point, number)

    def wait_for_trip(self, point: str, timeout: float = PATIENCE) -> LocalNode:
        """The node that reached the point, once it is dead or frozen."""
        folder = self.project.folder
        pid = wait_for(lambda: tripwires.tripped_by(folder, point), timeout, f"the point {point!r}")
        wait_for(lambda: _has_halted(pid), PATIENCE, "the signal to act")
        return next(node for node in self.project.nodes if node.process.pid == pid)

    def wait_for_check_in(self, beat: BeatNode) -> None:
        """Beat checks in between steps, so whatever step it was in is then over."""
        store = self.schedules.store
        since, suffix = store.clock.now(), f":{beat.process.pid}"

        def checked_in() -> bool:
            ours = (each for each in store.beats.read() if each.instance.endswith(suffix))
            return any(each.seen_at > since and not each.problem for each in ours)

        beat.process.wait_until(checked_in, PATIENCE, "checking in")

    def all_sent(self) -> bool:
        found = self.schedules.list()
        owing = (each for each in found if each.name in self.owed and not each.paused_by)
        waiting = any(each.pending for each in found) or any(each.next_run_at for each in owing)
        return not waiting and not self.leased()

    def leased(self) -> bool:
        return bool(self.schedules.store.leases.tokens())

    def wait_until_sent(self) -> None:
        wait_for(self.all_sent, PATIENCE, "every slot to be dealt with")

    def wait_for_worker(self) -> None:
        """Until a lone worker is done with all that is now in its queue."""
        label = uuid.uuid4().hex
        self.project.app.send_task("marker", [label])
        self.project.wait_for_notes(label, timeout=PATIENCE)

    def unacknowledged(self) -> int:
        with redis.Redis.from_url(self.project.settings["broker_url"]) as client:
            return client.hlen("unacked")

    def redeliver(self) -> None:
        """What Redis's visibility timeout does after an hour: requeue all that was not acked."""
        options = {"visibility_timeout": 0}
        with self.project.app.connection_for_write(transport_options=options) as connection:
            connection.default_channel.qos.restore_visible(num=10**6, interval=1)

    def ran(self, name: str | None = None) -> list[dict[str, Any]]:
        return [each for each in self.project.notes("ran") if name in (None, each["name"])]

    def accounts(self) -> Accounts:
        history = self.schedules.history(limit=10**9)
        return Accounts(self.owed, history, self.ran(), self.project.notes("cut-short"))

    def assert_promises_kept(self) -> Accounts:
        self.wait_until_sent()
        self.wait_for_worker()
        accounts = self.accounts()
        assert accounts.owed
        assert accounts.broken == Broken(), str(accounts.broken)[:2000]
        return accounts


def _has_halted(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
