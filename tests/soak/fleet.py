"""The soak's servers, and its apps with their beats and workers."""

import math
from contextlib import ExitStack
from datetime import datetime, timedelta
from pathlib import Path

from devtools.proxy import Proxy
from devtools.servers import Mongod, Redis
from tests.harness.project import Project
from tests.harness.rig import CODE, Rig

APPS = ("billing", "reports")
BEATS, WORKERS = 3, 2  # for each app
INTERVAL = 2

# Most owe every slot, so that a skip record cannot stand in for much of the work.
_POLICIES = ("all",) * 8 + ("once", "skip")

# Added to the apps' own module, to show that the soak notices.
SABOTAGE = {
    "guard": """
tripwires.replace("worker.guard:Guard._decide", lambda _: lambda *args: True)
""",
    "takeover": """
tripwires.replace("beat.presence:Presence.can_judge", lambda _: property(lambda self: False))
""",
}


class App:
    """Its first beat is never killed, so that its memory tells of the whole run."""

    def __init__(self, rig: Rig, detours: dict[str, str]) -> None:
        self.rig = rig
        self.beats = [rig.beat(**detours) for _ in range(BEATS)]
        self.workers = [rig.worker("--loglevel=WARNING") for _ in range(WORKERS)]

    def wait_until_ready(self) -> None:
        for beat in self.beats:
            self.rig.wait_for_check_in(beat)
        self.rig.wait_for_worker()

    def owe(self, slots: int, per_second: float, start: datetime) -> None:
        schedules = math.ceil(per_second * INTERVAL / len(_POLICIES))
        each = math.ceil(slots / schedules / len(_POLICIES))
        for index, misfire in enumerate(_POLICIES):
            # Both apps use the same names.
            names = [f"{misfire}-{index}-{n}" for n in range(schedules)]
            first = start + timedelta(seconds=index % 4 * INTERVAL / 4)
            self.rig.owe(names, each, INTERVAL, first, misfire=misfire, misfire_threshold=3)

    def is_drained(self) -> bool:
        project = self.rig.project
        with project.app.connection_for_write() as connection:
            waiting = connection.default_channel.client.llen(project.name)
        return not waiting


class Fleet:
    """Only beats go through the proxies: Redis loses a message whose delivery is cut off."""

    def __init__(self, cleanup: ExitStack, folder: Path, without: str | None) -> None:
        self.mongod = cleanup.enter_context(Mongod())
        self.redis = cleanup.enter_context(Redis())
        self.mongo_proxy = cleanup.enter_context(Proxy(self.mongod))
        self.broker_proxy = cleanup.enter_context(Proxy(self.redis))
        self.apps: list[App] = []
        for number, name in enumerate(APPS):
            (folder / name).mkdir()
            project = Project(folder / name, name)
            cleanup.callback(project.close)
            broker_url = self.redis.url_for(number)
            project.rewrite(
                CODE + (SABOTAGE[without] if without else ""),
                broker_url=broker_url,
                beat_scheduler="celery_mongo_beat:MongoScheduler",
                mongo_beat_url=self.mongod.url,
                mongo_beat_lock_ttl=2,
                task_default_queue=name,
                result_expires=0,
                timezone="UTC",
            )
            detours = {
                "mongo_beat_url": self.mongo_proxy.url,
                "broker_url": self.broker_proxy.reroute(broker_url),
            }
            self.apps.append(App(Rig(project), detours))
        for app in self.apps:
            app.wait_until_ready()
