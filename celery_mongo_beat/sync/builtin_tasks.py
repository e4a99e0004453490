"""Celery's own tasks can call any other task, so a file may name them only where allowed."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from celery_mongo_beat.errors import Problem, show

KeyPath = tuple[str | int, ...]

_SIGNATURE_OPTIONS = ("link", "link_error", "chain", "chord")
# A signature of one of these types runs a built-in task, whatever task it names.
_CANVAS_TASKS = {"xmap": "map", "xstarmap": "starmap", "_chain": "chain", "_chord": "chord"}


def builtin_problems(keys: Mapping[str, Any], allowed: Collection[str]) -> list[Problem]:
    """`keys` are a schedule's, with options that are known to be of a bounded depth."""
    return [
        Problem(
            path,
            f"{show(task)} is built into Celery, whose tasks can call any other; "
            "to use it, list it in mongo_beat_allow_tasks",
        )
        for path, task in tasks_named(keys)
        if task.startswith("celery.") and task not in allowed
    ]


def tasks_named(signature: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Every task that a schedule or a Celery signature would run, and the keys that lead to it."""
    if isinstance(signature, str):
        yield path, signature
    elif isinstance(signature, list):
        for index, each in enumerate(signature):
            yield from tasks_named(each, (*path, index))
    elif isinstance(signature, dict):
        task, canvas = signature.get("task"), signature.get("subtask_type")
        yield from tasks_named(task, (*path, "task"))
        if canvas and (name := f"celery.{_CANVAS_TASKS.get(str(canvas), canvas)}") != task:
            yield (*path, "subtask_type"), name
        if isinstance(options := signature.get("options"), dict):
            for key in _SIGNATURE_OPTIONS:
                yield from tasks_named(options.get(key), (*path, "options", key))
            # A worker takes the task's name from this header.
            if isinstance(headers := options.get("headers"), dict):
                yield from tasks_named(headers.get("task"), (*path, "options", "headers", "task"))
