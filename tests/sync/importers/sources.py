import json
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from celery_mongo_beat.sync.importers import read_scheduler
from celery_mongo_beat.sync.plan import SyncPlan

ZONE = "Europe/Berlin"


class Outcome(NamedTuple):
    plan: SyncPlan
    notes: str


def move_in(schedules, kind, source, dry_run=False, **options):
    imported = read_scheduler(kind, str(source), ZONE, **options)
    plan = schedules.reconcile(imported.declarations, dry_run=dry_run)
    return Outcome(plan, "\n".join(imported.notes))


def sample_path(kind):
    return Path(__file__).parents[2] / "data" / "migration" / f"{kind}.json"


def sample(kind):
    return json.loads(sample_path(kind).read_text())


def now():
    return datetime.now(UTC).replace(microsecond=0)


def hourly(last_run_at=None, count=1, **fields):
    """A celerybeat-mongo export of one schedule, `poll`."""
    document = {"name": "poll", "task": "kilns.poll", "enabled": True}
    document["interval"] = {"every": 1, "period": "hours"}
    if last_run_at:
        stamp = last_run_at.strftime("%Y-%m-%dT%H:%M:%SZ")
        document |= {"last_run_at": {"$date": stamp}, "total_run_count": count}
    return [document | fields]
