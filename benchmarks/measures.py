"""Figures from arrival times."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from benchmarks.observer import Arrival

Figures = dict[str, float]


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    return ordered[math.ceil(percent * len(ordered) / 100) - 1]


def burst_figures(arrivals: Sequence[Arrival], count: int, instant: float, ended: float) -> Figures:
    """A missing message counts as arriving when the watch ended, which flatters its scheduler."""
    first_times = {arrival.name: arrival.time for arrival in reversed(arrivals)}
    missing = count - len(first_times)
    lateness = [time - instant for time in [*first_times.values(), *[ended] * missing]]
    return {
        "late_p50_s": percentile(lateness, 50),
        "late_p99_s": percentile(lateness, 99),
        "sends_per_s": len(first_times) / max(lateness),
        "missing": missing,
        "duplicates": len(arrivals) - len(first_times),
        "early": sum(late < 0 for late in lateness),
    }


def probe_delays(arrivals: Sequence[Arrival], *, drifts: bool, since: float = 0) -> list[float]:
    """How long after its slot each message of a one-second schedule came, the first one aside.

    The slot is the first after the previous message, so slots merged into one run count in full.
    """
    delays = []
    for previous, arrival in pairwise(arrivals):
        on_grid = previous.time if drifts else previous.slot or 0
        slot = on_grid + math.floor(previous.time - on_grid) + 1
        if arrival.time >= since:
            delays.append(arrival.time - slot)
    return delays
