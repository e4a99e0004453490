"""Which fault strikes what, and when. The seed decides this, but not how processes interleave."""

import random
from typing import NamedTuple

BEAT_POINTS = ("build", "claim", "last-check", "publish", "record", "advance", "mid-settle", None)
MONGO_REQUESTS = (b"claimed_for", b"run_count", b"sent_at", b"due_at")

# For each: its weight, the details to choose from, and its longest time in seconds.
_KINDS = {
    "kill_beat": (24, BEAT_POINTS, 1),
    "freeze_beat": (24, BEAT_POINTS, 5),
    "stop_beat": (4, (None,), 1),
    "kill_worker": (8, (None,), 1),
    "freeze_worker": (4, (None,), 3),
    "kill_mongodb": (1.5, (None,), 1),
    "freeze_mongodb": (3, (None,), 4),
    "black_hole_mongodb": (3, (None,), 3),
    "drop_mongodb_reply": (12, MONGO_REQUESTS, 0),
    "freeze_broker": (3, (None,), 4),
    "black_hole_broker": (4, (None,), 4),
    "drop_broker_reply": (10, (b"LPUSH",), 0),
}


class Fault(NamedTuple):
    at: float  # seconds from the first slot
    kind: str
    app: int
    node: int  # which of the app's beats or workers, counted round
    detail: str | bytes | None
    seconds: float

    @property
    def lane(self) -> tuple[str, int]:
        """Faults in one lane take turns. Those in different lanes overlap."""
        target = self.kind.removesuffix("_reply").rpartition("_")[2]
        return target, self.app if target in ("beat", "worker") else 0


def plan(seed: int, count: int, seconds: float, apps: int) -> list[Fault]:
    rng = random.Random(seed)
    kinds = rng.choices(list(_KINDS), [weight for weight, *_ in _KINDS.values()], k=count)
    times = sorted(rng.uniform(0, seconds) for _ in kinds)
    faults = []
    for at, kind in zip(times, kinds, strict=True):
        _, details, longest = _KINDS[kind]
        target = rng.randrange(apps), rng.randrange(60)
        faults.append(Fault(at, kind, *target, rng.choice(details), longest * rng.uniform(0.2, 1)))
    return faults
