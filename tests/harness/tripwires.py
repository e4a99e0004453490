"""Makes a beat or a worker signal itself at a chosen point. The product has no hooks for tests.

A project's module calls `install`, and a test then arms a point with a file in the project's
folder. The first process to pass that point takes the file, so it trips once.
"""

import json
import os
import signal
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple


class Point(NamedTuple):
    """Just after a method, or just before it, if the call has anything to do."""

    method: str
    busy: Callable[..., object] = lambda result, *args: True
    before: bool = False


# A project's own code adds points by calling `passing`.
POINTS = {
    "start": Point("beat.service:Service.wait_for_step", before=True),
    "build": Point("beat.messages:Builder.build"),
    "claim": Point("store.leases:Leases.claim", lambda won, *_: won),
    "last-check": Point("store.leases:Leases.unchanged", lambda valid, *_: valid),
    "publish": Point("beat.broker:Cargo.send"),
    "record": Point("store.runs:Runs.record_sent", lambda _, sends, *__: sends),
    "advance": Point("store.leases:Leases.advance"),
    "sync-lock": Point("store.locks:Locks.acquire", lambda acquired, *_: acquired),
    "mid-sync": Point("store.schedules:ScheduleStore.insert", lambda _, added, *__: added),
    "tally": Point("store.endings:Endings.tally", lambda _, endings: endings),
    "mid-settle": Point("store.endings:Endings.mark_settled", lambda _, ended, *__: ended, True),
    "before-task": Point("store.gate:Gate.enter", before=True),
    "admitted": Point("store.gate:Gate.enter"),
    "after-task": Point("store.gate:Gate.leave", before=True),
    "ended": Point("store.gate:Gate.leave"),
}


def install() -> None:
    for name, point in POINTS.items():
        replace(point.method, lambda method, name=name: _wired(method, name))


def replace(method: str, make: Callable[[Any], Any]) -> None:
    """Fails if the product has no such method, so that a rename cannot disarm a test."""
    owner, _, name = method.rpartition(".")
    found = resolve_name(f"celery_mongo_beat.{owner}")
    setattr(found, name, make(getattr(found, name)))


def passing(point: str, last_words: Callable[[], object] = lambda: None) -> None:
    armed = Path(f"{point}.armed")
    try:
        order = json.loads(armed.read_text())
        if order["spare"] == os.getpid():
            return
        armed.rename(f"{point}.tripped.{os.getpid()}")
    except FileNotFoundError:
        return
    last_words()
    signal.raise_signal(order["signal"])  # To this thread, so that it runs no further.


def arm(folder: Path, point: str, number: int, spare: int | None = None) -> None:
    """`spare` is a process that the point lets pass."""
    for earlier in folder.glob(f"{point}.tripped.*"):
        earlier.unlink()
    draft = folder / f"{point}.draft"
    draft.write_text(json.dumps({"signal": number, "spare": spare}))
    draft.rename(folder / f"{point}.armed")


def disarm(folder: Path, point: str) -> None:
    (folder / f"{point}.armed").unlink(missing_ok=True)


def tripped_by(folder: Path, point: str) -> int | None:
    """The process that took the point's file. It is about to get its signal, if it has not."""
    return next((int(each.suffix[1:]) for each in folder.glob(f"{point}.tripped.*")), None)


def _wired(method: Any, name: str) -> Any:
    point = POINTS[name]

    @wraps(method)
    def wired(self: Any, *args: Any, **kwargs: Any) -> Any:
        if point.before and point.busy(None, *args):
            passing(name)
        result = method(self, *args, **kwargs)
        if not point.before and point.busy(result, *args):
            passing(name)
        return result

    return wired
