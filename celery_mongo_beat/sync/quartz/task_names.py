"""Which Celery task stands for a job class."""

import re
from collections.abc import Mapping

from celery_mongo_beat.errors import printable, show, suggestion

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_SEPARATOR = re.compile(r"[.$+]")  # A nested class follows $ in Java, and + in .NET.
_NAMED_IN_A_NOTE = 20


class TaskNames:
    def __init__(self, task_map: Mapping[str, str]) -> None:
        self._map = task_map
        self._used: set[str] = set()
        self._guessed: dict[str, str] = {}

    def of(self, job_class: str) -> str:
        full = job_class.partition(",")[0].strip()  # .NET adds the assembly.
        parts = _SEPARATOR.split(full)
        for name in (job_class, full, full.rpartition(".")[2], parts[-1]):
            if name in self._map:
                self._used.add(name)
                return self._map[name]
        if full not in self._guessed:
            self._guessed[full] = ".".join(_WORD_START.sub("_", part).lower() for part in parts)
        return self._guessed[full]

    def notes(self) -> list[str]:
        guessed = list(self._guessed.items())
        notes = [
            f"{name} became the task {task}; name another with --task CLASS=TASK"
            for name, task in guessed[:_NAMED_IN_A_NOTE]
        ]
        if rest := guessed[_NAMED_IN_A_NOTE:]:
            notes.append(f"{len(rest):,} more classes were named in the same way")
        classes = [*self._guessed, *(_SEPARATOR.split(name)[-1] for name in self._guessed)]
        notes += [
            f"--task: no job has the class {show(name)}{suggestion(name, classes)}"
            for name in self._map
            if name not in self._used
        ]
        return list(map(printable, notes))
