"""Scenarios without a burst: a lone schedule, a new one, an idle beat, and loading."""

import time
from itertools import chain

import psutil

from benchmarks.lab import Lab
from benchmarks.measures import Figures, percentile, probe_delays
from benchmarks.observer import Observer
from benchmarks.subject.entry import Entry
from benchmarks.workloads import PROBE, far_off

DUE = Entry("due", due=True)
SETTLING = 2
IDLE_WINDOW = 15


def lone(lab: Lab, count: int) -> Figures:
    """`count` runs of the only schedule."""
    observer = lab.set_up([PROBE.queue], **lab.scheduler.eager_settings)
    observer.focus = None
    lab.put([PROBE])
    lab.start_beat()
    # The first run is overdue from before the start, and may hold up the second.
    _await(lab, observer, PROBE.queue, count + 2, allow=count)
    delays = probe_delays(observer.arrivals(PROBE.queue)[1:], drifts=lab.scheduler.drifts)
    return {"late_p50_s": percentile(delays, 50), "late_p99_s": percentile(delays, 99)}


def add(lab: Lab, count: int) -> Figures:
    """From the call that adds a due schedule to its message, `count` times."""
    observer = lab.set_up([DUE.queue], **lab.scheduler.eager_settings)
    observer.focus = None
    lab.put([DUE])
    lab.start_beat()
    _await(lab, observer, DUE.queue, 1)
    # One more than is counted: the first call also opens the connection.
    names = [f"new{number}" for number in range(count + 1)]
    began = lab.put([DUE._replace(name=name) for name in names], "trickle")
    _await(lab, observer, DUE.queue, 1 + len(names))
    arrived = {each.name: each.time for each in reversed(observer.arrivals(DUE.queue))}
    waits = [arrived[name] - began[name] for name in names[1:]]
    return {"to_message_p50_s": percentile(waits, 50), "to_message_worst_s": max(waits)}


def idle(lab: Lab, count: int) -> Figures:
    """`count` schedules due in a month, one due from the start, and the one-second probe."""
    observer = lab.set_up([DUE.queue])
    lab.put(chain(far_off(count), [DUE, PROBE]))
    began = time.time()
    beat = psutil.Process(lab.start_beat().pid)
    _await(lab, observer, DUE.queue, 1)
    observer.stop()
    time.sleep(SETTLING)

    watched = {"beat": beat}
    if lab.store:
        watched["store"] = psutil.Process(lab.store.process.pid)
    for process in watched.values():
        process.cpu_percent()
    time.sleep(IDLE_WINDOW)
    lab.check_beats()
    figures = {"first_run_s": observer.times[DUE.queue][0] - began}
    for role, process in watched.items():
        figures[f"{role}_cpu_percent"] = process.cpu_percent()
        figures[f"{role}_memory_mb"] = process.memory_info().rss / 2**20
    return figures


def load(lab: Lab, count: int) -> Figures:
    """Storing `count` schedules by the quickest public call."""
    lab.set_up([]).stop()
    return {"stored_per_s": count / lab.put(far_off(count), "load")["seconds"]}


def _await(lab: Lab, observer: Observer, queue: str, count: int, allow: float = 0) -> None:
    patience = allow + (lab.options.cap or 60)
    if not lab.wait_until(lambda: observer.count(queue) >= count, patience):
        raise RuntimeError(f"{observer.count(queue)} of {count} messages came in {patience:g} s")
