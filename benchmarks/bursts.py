"""Scenarios in which many schedules fall due at one instant."""

import math
import time
from itertools import chain
from typing import Any

from benchmarks import workloads
from benchmarks.lab import Lab
from benchmarks.measures import Figures, burst_figures, probe_delays
from benchmarks.workloads import PROBE

# After the last message, for duplicates and for a crash on the next tick.
AFTERMATH = 2


def burst(
    lab: Lab,
    count: int,
    *,
    mixed: bool = False,
    beats: int = 1,
    probe_priority: int = 0,
    **set_up: Any,
) -> Figures:
    queues = workloads.MIXED_QUEUES if mixed else ("celery",)
    observer = lab.set_up([*queues, PROBE.queue], **set_up)
    observer.focus = instant = _next_instant(lab, count)
    if mixed:
        entries = workloads.mixed_burst(count, instant, zones=lab.scheduler.has_zones)
    else:
        entries = workloads.plain_burst(count, instant)
    lab.put(chain(entries, [PROBE._replace(priority=probe_priority)]))
    for _ in range(beats):
        lab.start_beat()
    spare = instant - 3 - time.time()
    if spare < 0 or not lab.wait_until(lambda: observer.count(PROBE.queue), spare):
        raise RuntimeError("beat was not at work 3 s before the burst: raise --lead")

    patience = instant - time.time() + (lab.options.cap or 60 + count / 250)
    lab.wait_until(lambda: observer.count(*queues) >= count, patience)
    time.sleep(AFTERMATH)
    lab.check_beats()
    ended = time.time()

    figures = burst_figures(observer.arrivals(*queues), count, instant, ended)
    probes = observer.arrivals(PROBE.queue)
    delays = probe_delays(probes, drifts=lab.scheduler.drifts, since=instant)
    still_waiting = ended - probes[-1].time - 1
    return figures | {"probe_worst_s": max([*delays, still_waiting])}


def _next_instant(lab: Lab, count: int) -> int:
    """The first that leaves time to store the schedules and start beat."""
    earliest = time.time() + (lab.options.lead or 10 + count / 1500)
    step = 1 if lab.scheduler.has_seconds and not lab.options.whole_minute else 60
    return math.ceil(earliest / step) * step
