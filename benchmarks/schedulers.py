"""The schedulers under measurement: how each is set up, and what it can express."""

import functools
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

from devtools.server import Server
from devtools.servers import DATABASE, Mongod, Redis

PEERS = Path(__file__).resolve().parent.parent / ".peers"
# kombu's Redis transport imports `packaging`, which a plain install of kombu does not bring.
SHARED_PACKAGES = ("celery", "kombu", "redis", "packaging")

# The tests' small cache would not hold a million schedules, where Redis holds all in memory.
roomy_mongod = functools.partial(Mongod, cache_gb=2)


@dataclass(frozen=True)
class Scheduler:
    name: str  # also that of its module in `subject`
    package: str
    settings: dict[str, Any]
    store: Callable[[], Server] | None = None
    url_setting: str = ""
    # Laid over `settings` where waking sooner helps: for a lone schedule, and for a new one.
    eager_settings: dict[str, Any] = field(default_factory=dict)
    sets_up_app: bool = False  # beat must import its module in `subject`
    static: bool = False  # its schedules are fixed when beat starts
    has_seconds: bool = False  # in a cron expression
    has_zones: bool = False  # one for each schedule
    drifts: bool = False  # an interval counts from the last send, not from the last slot


OURS = Scheduler(
    "ours",
    "celery-mongo-beat",
    {"beat_scheduler": "celery_mongo_beat:MongoScheduler"},
    roomy_mongod,
    "mongo_beat_url",
    has_seconds=True,
    has_zones=True,
)
REDBEAT = Scheduler(
    "redbeat",
    "celery-redbeat",
    {
        "beat_scheduler": "redbeat:RedBeatScheduler",
        "redbeat_redis_options": {},
        # Its default, kept when the loop is quickened: a beat that loses its lock mid-burst exits.
        "redbeat_lock_timeout": 1500,
    },
    Redis,
    "redbeat_redis_url",
    eager_settings={"beat_max_loop_interval": 0.1},
)
STOCK = Scheduler(
    "stock",
    "celery",
    {"beat_scheduler": "celery.beat:PersistentScheduler"},
    sets_up_app=True,
    static=True,
)
DJANGO = Scheduler(
    "django",
    "django-celery-beat",
    {"beat_scheduler": "django_celery_beat.schedulers:DatabaseScheduler"},
    eager_settings={"beat_max_loop_interval": 0.1},
    sets_up_app=True,
    has_zones=True,
    drifts=True,
)
CBMONGO = Scheduler(
    "cbmongo",
    "celerybeat-mongo",
    {
        "beat_scheduler": "celerybeatmongo.schedulers:MongoScheduler",
        "mongodb_scheduler_db": DATABASE,
    },
    roomy_mongod,
    "mongodb_scheduler_url",
    drifts=True,
)
SCHEDULERS = {each.name: each for each in (OURS, REDBEAT, STOCK, DJANGO, CBMONGO)}


def python_for(scheduler: Scheduler) -> Path:
    """A peer gets an environment of its own, with the same Celery and clients as ours."""
    if scheduler in (OURS, STOCK):
        return Path(sys.executable)
    shared = [f"{name}=={version(name)}" for name in SHARED_PACKAGES]
    wanted = [scheduler.package, *shared]
    folder = PEERS / scheduler.name
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text().split() != wanted:
        print(f"Installing {scheduler.package} into {folder}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        installed.write_text("\n".join(wanted))
    return python


@functools.cache
def versions(python: Path, *packages: str) -> dict[str, str]:
    code = f"from importlib.metadata import version; print(*map(version, {packages}))"
    found = subprocess.check_output([python, "-c", code], text=True).split()
    return dict(zip(packages, found, strict=True))
