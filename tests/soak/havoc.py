"""Carries out the planned faults. Each method undoes its fault before it returns."""

import signal
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from devtools.process import Process
from devtools.proxy import Proxy
from tests.harness import tripwires
from tests.soak.fleet import App, Fleet
from tests.soak.plan import Fault

_TRIP_SECONDS = 4


class Havoc:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self.struck: list[str] = []

    def run(self, faults: list[Fault], first_slot: float) -> None:
        lanes = defaultdict(list)
        for fault in faults:
            lanes[fault.lane].append(fault)

        def work(lane: list[Fault]) -> None:
            for fault in lane:
                time.sleep(max(first_slot + fault.at - time.time(), 0))
                if getattr(self, fault.kind)(fault) is not False:
                    self.struck.append(fault.kind)

        with ThreadPoolExecutor(len(lanes) or 1) as pool:
            list(pool.map(work, lanes.values()))

    def kill_beat(self, fault: Fault) -> None:
        app = self._fleet.apps[fault.app]
        spare = app.beats[0].process.pid
        beat = _trip(app, fault.detail, signal.SIGKILL, spare) or self._mortal_beat(fault)
        _interrupt(beat.kill, fault, beat.start)

    def freeze_beat(self, fault: Fault) -> None:
        app = self._fleet.apps[fault.app]
        beat = _trip(app, fault.detail, signal.SIGSTOP) or self._mortal_beat(fault)
        _interrupt(beat.freeze, fault, beat.thaw)

    def stop_beat(self, fault: Fault) -> None:
        beat = self._mortal_beat(fault)
        _interrupt(beat.stop, fault, beat.start)

    def kill_worker(self, fault: Fault) -> bool:
        """Only inside a task: between Redis and the task, a kill loses what Redis had accepted."""
        worker = _trip(self._fleet.apps[fault.app], "in-task", signal.SIGKILL, seconds=20)
        if worker:
            _interrupt(worker.kill, fault, worker.start)
        return worker is not None

    def freeze_worker(self, fault: Fault) -> None:
        workers = self._fleet.apps[fault.app].workers
        worker = workers[fault.node % len(workers)].process
        _interrupt(worker.freeze, fault, worker.thaw)

    def kill_mongodb(self, fault: Fault) -> None:
        _interrupt(self._fleet.mongod.kill, fault, self._fleet.mongod.start)

    def freeze_mongodb(self, fault: Fault) -> None:
        _interrupt(self._fleet.mongod.freeze, fault, self._fleet.mongod.thaw)

    def black_hole_mongodb(self, fault: Fault) -> None:
        _interrupt(self._fleet.mongo_proxy.black_hole, fault, self._fleet.mongo_proxy.restore)

    def drop_mongodb_reply(self, fault: Fault) -> bool:
        return _drop_reply(self._fleet.mongo_proxy, fault)

    def freeze_broker(self, fault: Fault) -> None:
        _interrupt(self._fleet.redis.freeze, fault, self._fleet.redis.thaw)

    def black_hole_broker(self, fault: Fault) -> None:
        _interrupt(self._fleet.broker_proxy.black_hole, fault, self._fleet.broker_proxy.restore)

    def drop_broker_reply(self, fault: Fault) -> bool:
        return _drop_reply(self._fleet.broker_proxy, fault)

    def _mortal_beat(self, fault: Fault) -> Process:
        _, *mortal = self._fleet.apps[fault.app].beats
        beat = mortal[fault.node % len(mortal)].process
        if not beat.running:
            raise RuntimeError(f"{beat.name} ended by itself:\n{beat.logs()[-4000:]}")
        return beat


def _interrupt(begin: Callable[[], object], fault: Fault, end: Callable[[], object]) -> None:
    begin()
    time.sleep(fault.seconds)
    end()


def _drop_reply(proxy: Proxy, fault: Fault) -> bool:
    return proxy.drop_reply(fault.detail, hang=fault.node % 4 == 0).wait(20)


def _trip(
    app: App, point: str | None, number: int, spare: int | None = None, seconds: int = _TRIP_SECONDS
) -> Process | None:
    """The process that the signal hit at that point. None if, as in an outage, none came by."""
    if point is None:
        return None
    folder = app.rig.project.folder
    tripwires.arm(folder, point, number, spare)
    try:
        return app.rig.wait_for_trip(point, seconds).process
    except TimeoutError:
        tripwires.disarm(folder, point)
    return app.rig.wait_for_trip(point).process if tripwires.tripped_by(folder, point) else None
