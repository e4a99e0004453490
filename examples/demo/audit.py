"""Counts what a worker executed against the slots that a schedule owed."""

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from celery_mongo_beat import RunRecord


class Audit(NamedTuple):
    owed: int
    lost: int
    doubled: int


def executions(worker_log: str) -> Counter[str]:
    """By task id, from Celery's own log: a witness that is independent of the scheduler."""
    return Counter(re.findall(r"Task \S+\[(\S+)\] succeeded", worker_log))


def slots_between(first: datetime, last: datetime, step: timedelta) -> list[datetime]:
    return [first + n * step for n in range((last - first) // step + 1)]


def audit(owed: Sequence[datetime], history: Sequence[RunRecord], executed: Counter[str]) -> Audit:
    by_slot: Counter[datetime] = Counter()
    for run in history:
        by_slot[run.slot] += executed[run.id]
    return Audit(
        owed=len(owed),
        lost=sum(by_slot[slot] == 0 for slot in owed),
        doubled=sum(by_slot[slot] > 1 for slot in owed),
    )
