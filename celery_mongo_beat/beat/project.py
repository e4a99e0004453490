"""Telling a new version of a project from another project that has the same app name."""

import socket
import sys
from hashlib import blake2b
from pathlib import Path
from typing import Any

from celery_mongo_beat.errors import SettingsError
from celery_mongo_beat.model.schedule import UNDECLARED
from celery_mongo_beat.model.stored import BeatInfo, Filter, overlap
from celery_mongo_beat.store import Store
from celery_mongo_beat.store.beats import Project
from celery_mongo_beat.sync.declarations import Declarations

_TASKS_KEPT = 1000


def project_of(app: Any, declarations: Declarations, queues: tuple[str, ...]) -> Project:
    names = {*app.tasks, *(each.definition.task for each in declarations.schedules.values())}
    own = sorted(name for name in names if not name.startswith("celery."))
    connection = app.connection_for_write()
    broker = f"{connection.hostname}:{connection.port}/{connection.virtual_host}"
    return Project(
        home=f"{socket.gethostname()}:{Path.cwd()}:{_module_of(app)}",
        destination=blake2b(f"{broker} {app.conf.task_default_queue}".encode()).hexdigest()[:16],
        tasks=tuple(own[:_TASKS_KEPT]),
        queues=queues,
    )


def check_same_project(store: Store, ours: Project, live: list[BeatInfo]) -> None:
    """Refuse to prune, or to send, what another project has stored under our name."""
    _, theirs = store.deployments.latest_applied() or (None, None)
    if theirs is None or not _unrelated(ours, theirs):
        return
    running = any(overlap(each.queues, ours.queues) for each in live)
    declared = set(store.schedules.sources()) - set(UNDECLARED)
    if running or any(store.schedules.count(Filter(source=each)) for each in declared):
        raise SettingsError(
            f"another project uses the app name {store.settings.app!r} on this database: it has "
            f"tasks such as {theirs.tasks[0]!r}, and last ran at {theirs.home}. Set mongo_beat_app "
            "to a name of this project's own. If this is that project with its tasks renamed, stop "
            "its old beats and remove their schedules first."
        )


def _unrelated(ours: Project, theirs: Project) -> bool:
    if ours.home == theirs.home or not theirs.tasks:
        return False
    shared = len(set(ours.tasks) & set(theirs.tasks))
    mostly_other = shared * 2 <= min(len(ours.tasks), len(theirs.tasks))
    return shared == 0 or (mostly_other and ours.destination != theirs.destination)


def _module_of(app: Any) -> str:
    """Two projects can share a working directory."""
    holders = (
        name
        for name, module in list(sys.modules.items())
        if any(value is app for value in list(getattr(module, "__dict__", {}).values()))
    )
    return min((name for name in holders if name.partition(".")[0] != "celery"), default="")
