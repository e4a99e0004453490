"""Checks that need the app's code: each task exists, and takes the arguments it would get."""

import inspect
from collections.abc import Iterator
from functools import cache
from typing import Any

from celery_mongo_beat.errors import Problem, show, suggestion
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.definition import Definition
from celery_mongo_beat.model.rules import MAIN_TRIGGER, read_rules
from celery_mongo_beat.sync.builtin_tasks import tasks_named
from celery_mongo_beat.sync.declarations import Declarations


class TaskChecks:
    def __init__(self, app: Any, declarations: Declarations) -> None:
        self._tasks = app.tasks
        self._declared = declarations.schedules
        self._signature = cache(self._read_signature)
        self._hint = cache(lambda name: suggestion(name, self._tasks))

    def problems(self, name: str) -> Iterator[Problem]:
        definition = self._declared[name].definition
        payload = codec.decode(definition.payload, keep_unknown=True)
        for path, task in tasks_named({**payload, "task": definition.task}):
            if task not in self._tasks:
                yield Problem((name, *path), f"the app has no task {show(task)}{self._hint(task)}")
        rules = read_rules(definition.rules)
        # Without a trigger of its own, every run may be given the rest by whatever starts it.
        own = self._misfit(definition, None, complete=MAIN_TRIGGER in rules.triggers)
        if own:
            too_many = "positional" in own and "args" in payload
            key = (
                "args" if too_many or ("args" in payload and "kwargs" not in payload) else "kwargs"
            )
            yield Problem((name, key), own)
        for trigger in () if own else rules.triggers.values():
            if trigger.name and (why := self._misfit(definition, trigger.kwargs)):
                yield Problem((name, "triggers", trigger.name, "kwargs"), why)
        for index, link in enumerate(rules.then):
            child = self._declared.get(link.child)
            if child and (why := self._misfit(child.definition, link.kwargs)):
                yield Problem((name, "then", index, "kwargs"), why)

    def _misfit(self, definition: Definition, extra: str | None, complete: bool = True) -> str:
        signature = self._signature(definition.task)
        if signature is None:
            return ""
        payload = codec.decode(definition.payload, keep_unknown=True)
        args = payload.get("args", ())
        kwargs = payload.get("kwargs", {}) | codec.decode(extra or "{}", keep_unknown=True)
        try:
            signature.bind_partial(*args, **kwargs)  # First: a misspelt name also looks missing.
            if complete:
                signature.bind(*args, **kwargs)
        except TypeError as error:
            unknown = [key for key in kwargs if key not in signature.parameters]
            misspelt = unknown and "unexpected" in str(error)
            hint = suggestion(unknown[0], signature.parameters) if misspelt else ""
            return f"do not fit {definition.task}({', '.join(signature.parameters)}): {error}{hint}"
        return ""

    def _read_signature(self, name: str) -> inspect.Signature | None:
        task = self._tasks.get(name)
        if task is None or not task.typing:
            return None
        # `__header__` is what Celery itself checks a call against. A task class has none.
        return inspect.signature(getattr(task, "__header__", task.run))
