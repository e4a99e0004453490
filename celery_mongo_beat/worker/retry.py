"""`retry_in_queue`: keeps a task's retries in one queue."""

from collections.abc import Callable
from functools import cache, wraps
from inspect import getclosurevars
from types import FunctionType
from typing import Any, TypeVar, overload

from celery.app.task import Task
from celery.local import PromiseProxy, Proxy

from celery_mongo_beat.errors import invalid, show
from celery_mongo_beat.model.keys import NAME
from celery_mongo_beat.routing import (
    PIN,
    SAME_QUEUE,
    TRANSPARENT,
    bound_queue,
    first_send_options,
    pin_of,
    straight_to,
)

T = TypeVar("T")


@overload
def retry_in_queue(queue: str = ..., /) -> Callable[[T], T]: ...
@overload
def retry_in_queue(task: T, /) -> T: ...
def retry_in_queue(queue: Any = None, /) -> Any:
    """Send a task's retries to `queue`, and its first send too if nothing else routes it.

    Without a queue, retries go to the queue that the task came from. It works above or below
    `@app.task` and `@shared_task`.
    """
    # By type alone: asking a task's proxy anything would finalize the app.
    if queue is None:
        return lambda task: _pin(task, SAME_QUEUE)
    if issubclass(type(queue), Proxy | Task | type | FunctionType):
        return _pin(queue, SAME_QUEUE)
    try:
        name = NAME.read(getattr(queue, "name", queue))
    except ValueError:
        raise invalid(f"expected a queue's name, got {show(queue)}", "retry_in_queue") from None
    return lambda task: _pin(task, name)


def _pin(task: T, queue: str) -> T:
    _teach_tasks()
    setattr(_behind(task), PIN, queue)
    return task


def _behind(task: Any) -> Any:
    """The function that a lazy task will be made from, or else the thing itself."""
    if type(task) is PromiseProxy and not task.__evaluated__():
        return object.__getattribute__(task, "_Proxy__args")[0]
    if type(task) is Proxy:  # from shared_task, which stands for one task in each app
        finder = object.__getattribute__(task, "_Proxy__local")
        return getclosurevars(finder).nonlocals.get("fun", task)
    return task


@cache
def _teach_tasks() -> None:
    """On the base class, so that it does not matter when, or for which app, a task is made."""
    apply_async, retry = Task.apply_async, Task.retry

    @wraps(apply_async)
    def pinned_apply_async(
        task: Any, args: Any = None, kwargs: Any = None, *rest: Any, **options: Any
    ) -> Any:
        return apply_async(
            task, args, kwargs, *rest, **first_send_options(task, args, kwargs, options)
        )

    @wraps(retry)
    def pinned_retry(task: Any, *args: Any, **options: Any) -> Any:
        return retry(task, *args, **options | _retry_destination(task, options))

    setattr(pinned_apply_async, TRANSPARENT, pinned_apply_async)
    Task.apply_async, Task.retry = pinned_apply_async, pinned_retry


def _retry_destination(task: Any, options: dict[str, Any]) -> dict[str, Any]:
    pin = pin_of(task)
    if pin is None or options.get("exchange") or options.get("routing_key"):
        return {}
    queue = options.get("queue") or pin or _queue_it_came_from(task)
    return straight_to(task.app, getattr(queue, "name", queue)) if queue else {}


def _queue_it_came_from(task: Any) -> Any:
    """None leaves it to Celery, which repeats the first message's exchange and routing key."""
    delivery = task.request.delivery_info or {}
    exchange, key = delivery.get("exchange"), delivery.get("routing_key")
    if not exchange or not key:
        return key
    return bound_queue(task.app.amqp.queues.consume_from.values(), exchange, key)
