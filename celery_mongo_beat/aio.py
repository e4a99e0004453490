"""`AsyncSchedules`: the calls of `Schedules`, awaitable."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from celery_mongo_beat.client import Schedules

P = ParamSpec("P")
T = TypeVar("T")


def _awaitable(
    method: Callable[Concatenate[Schedules, P], T],
) -> Callable[Concatenate["AsyncSchedules", P], Coroutine[Any, Any, T]]:
    @wraps(method)
    async def call(self: "AsyncSchedules", /, *args: P.args, **kwargs: P.kwargs) -> T:
        async with asyncio.timeout(self.timeout):
            return await asyncio.to_thread(method, self._schedules, *args, **kwargs)

    return call


class AsyncSchedules:
    """Each call runs in a thread, and raises TimeoutError after `timeout` seconds.

    A call that is cancelled or times out returns at once. If its work has begun, that goes on to
    its end, so nothing is left half written; the change may therefore still take effect.
    """

    def __init__(self, app: Any, *, timeout: float | None = None) -> None:
        self._schedules = app if isinstance(app, Schedules) else Schedules(app)
        self.timeout = timeout

    @classmethod
    def connect(
        cls,
        url: str | None = None,
        app_name: str | None = None,
        *,
        timeout: float | None = None,
        **settings: Any,
    ) -> Self:
        return cls(Schedules.connect(url, app_name, **settings), timeout=timeout)

    add = _awaitable(Schedules.add)
    add_many = _awaitable(Schedules.add_many)
    update = _awaitable(Schedules.update)
    get = _awaitable(Schedules.get)
    list = _awaitable(Schedules.list)
    count = _awaitable(Schedules.count)
    remove = _awaitable(Schedules.remove)
    remove_group = _awaitable(Schedules.remove_group)
    pause = _awaitable(Schedules.pause)
    resume = _awaitable(Schedules.resume)
    pause_group = _awaitable(Schedules.pause_group)
    resume_group = _awaitable(Schedules.resume_group)
    pause_all = _awaitable(Schedules.pause_all)
    resume_all = _awaitable(Schedules.resume_all)
    reset = _awaitable(Schedules.reset)
    run_now = _awaitable(Schedules.run_now)
    backfill = _awaitable(Schedules.backfill)
    upcoming = _awaitable(Schedules.upcoming)
    history = _awaitable(Schedules.history)
    set_calendar = _awaitable(Schedules.set_calendar)
    calendars = _awaitable(Schedules.calendars)
    remove_calendar = _awaitable(Schedules.remove_calendar)
    sync = _awaitable(Schedules.sync)
    export = _awaitable(Schedules.export)
