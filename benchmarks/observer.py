"""Tells when each message reached the broker, without competing with the beat for a core.

While the beat runs it only samples queue lengths. Nothing consumes, so the n-th message of a queue
arrived by the first sample that counted n: never later than stated, and at most one pause earlier.
"""

import json
import threading
import time
from dataclasses import dataclass
from datetime import datetime

from benchmarks.queues import RabbitQueues, RedisQueues

SHORTEST_PAUSE = 0.001
LONGEST_PAUSE = 0.02


@dataclass(frozen=True)
class Arrival:
    name: str
    time: float
    slot: float | None  # the due time, where the message states it


class Observer:
    def __init__(self, queues: RedisQueues | RabbitQueues) -> None:
        self.queues = queues
        self.times: dict[str, list[float]] = {name: [] for name in queues.names}
        # Sampling is densest around this moment. None keeps it densest throughout.
        self.focus: float | None = 0
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._sample, daemon=True)
        self._thread.start()

    def count(self, *queues: str) -> int:
        if not self._thread.is_alive():
            raise RuntimeError("the observer lost the broker")
        return sum(len(self.times[queue]) for queue in queues)

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()

    def arrivals(self, *queues: str) -> list[Arrival]:
        """End the watch and decode these queues' messages, in order of arrival."""
        self.stop()
        found = []
        for queue in queues:
            if times := self.times[queue]:
                messages = self.queues.read(queue, len(times))
                for arrived, (headers, body) in zip(times, messages, strict=True):
                    stated = headers.get("mongo_beat_slot")
                    slot = datetime.fromisoformat(stated).timestamp() if stated else None
                    args, _, _ = json.loads(body)
                    found.append(Arrival(args[0], arrived, slot))
        return sorted(found, key=lambda arrival: arrival.time)

    def _sample(self) -> None:
        while not self._stopped.wait(self._pause()):
            lengths = self.queues.lengths()
            now = time.time()
            for times, length in zip(self.times.values(), lengths, strict=True):
                times += [now] * (length - len(times))

    def _pause(self) -> float:
        # A fiftieth of the lateness so far: the error stays under 2%, for ever fewer samples.
        distance = 0 if self.focus is None else abs(time.time() - self.focus)
        return min(max(distance / 50, SHORTEST_PAUSE), LONGEST_PAUSE)
