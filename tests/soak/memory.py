"""Watches the resident memory of processes that live through the whole soak."""

import threading
from collections.abc import Sequence
from statistics import median
from typing import Self

import psutil

from devtools.process import Process

MOST_GROWTH_MB = 10


class MemoryWatch:
    def __init__(self, processes: Sequence[Process]) -> None:
        self._samples: dict[Process, list[float]] = {each: [] for each in processes}
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exc_info: object) -> None:
        self._done.set()
        self._thread.join()

    def quarters(self) -> dict[str, list[float]]:
        """For each process, its median megabytes in each quarter of the run."""
        return {
            process.name: [median(mb[len(mb) * n // 4 : len(mb) * (n + 1) // 4]) for n in range(4)]
            for process, mb in self._samples.items()
        }

    def growing(self) -> list[str]:
        """The first quarter is left out, as caches fill in it."""
        return [name for name, mb in self.quarters().items() if mb[3] - mb[1] > MOST_GROWTH_MB]

    def _watch(self) -> None:
        while not self._done.wait(0.25):
            for process, samples in self._samples.items():
                if process.running:
                    samples.append(psutil.Process(process.pid).memory_info().rss / 2**20)
