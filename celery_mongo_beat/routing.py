"""Which queue a task goes to, and whether it is this app's."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

from celery.exceptions import QueueNotFound

from celery_mongo_beat.errors import SettingsError, invalid, show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.values import ZONE

PIN = "_mongo_beat_retry_queue"
TRANSPARENT = "_mongo_beat_transparent"  # on our wrapper of apply_async, which only routes
SAME_QUEUE = ""  # the pin of a bare @retry_in_queue

DESTINATION_OPTIONS = ("queue", "exchange", "routing_key")


class Defaults(NamedTuple):
    """What an app gives to schedules that do not say. Both are None until a beat has run."""

    timezone: str | None
    queue: str | None
    app: Any = None  # the Celery app, where its code is at hand

    def queue_for(self, task: str, payload: Keys) -> str | None:
        options = options_of(payload)
        if self.app is None:
            return options.get("queue") or self.queue
        return queue_of(self.app, task, payload.get("args", ()), payload.get("kwargs", {}), options)


def defaults_of(app: Any) -> Defaults:
    if app.conf.timezone or app.conf.enable_utc:
        zone = ZONE.read(app.conf.timezone or "UTC")
    else:
        from tzlocal import get_localzone  # reads system files

        zone = ZONE.read(get_localzone())
    return Defaults(zone, app.conf.task_default_queue, app)


def options_of(payload: Keys) -> Keys:
    """The `apply_async` options of a schedule's payload."""
    options: Keys = dict(payload.get("options", ()))
    if "queue" in payload:
        options["queue"] = payload["queue"]
    return options


def pin_of(task: Any) -> str | None:
    """The queue that `retry_in_queue` gave a task, if any."""
    for holder in (task, getattr(task, "_decorated_fun", None), getattr(task, "run", None)):
        if (queue := getattr(holder, PIN, None)) is not None:
            return str(queue)
    return None


def straight_to(app: Any, name: str) -> Keys:
    """Options that reach one queue only. A route's exchange or key would outrank `queue` alone."""
    queue: Any = name
    if _shares_its_route(app.amqp.queues, name):
        # With quorum queues, Celery routes a delayed message by its queue's own binding instead.
        queue = copy(app.amqp.queues[name])
        queue.exchange, queue.routing_key = type(queue.exchange)("", "direct"), name
    return {"queue": queue, "exchange": "", "routing_key": name, "exchange_type": "direct"}


def _shares_its_route(queues: Any, name: str) -> bool:
    ours = queues.get(name)
    if ours is None or not ours.exchange or ours.exchange.type == "direct":
        return False
    keys = [q.routing_key for q in queues.values() if q is not ours and q.exchange == ours.exchange]
    if ours.exchange.type != "topic":
        return bool(keys)
    return any("*" in k or "#" in k or f".{ours.routing_key}".endswith(f".{k}") for k in keys)


def first_send_options(task: Any, args: Any, kwargs: Any, options: Keys) -> Keys:
    """`options`, sent to the task's pinned queue if nothing else routes it."""
    pin = pin_of(task)
    if not pin or any(options.get(key) or getattr(task, key, None) for key in DESTINATION_OPTIONS):
        return options
    if task.app.amqp.router.lookup_route(task.name, args or (), kwargs or {}, options, task):
        return options
    return options | straight_to(task.app, pin)


def queue_of(app: Any, name: str, args: Any, kwargs: Mapping[str, Any], options: Keys) -> str:
    """The queue that Celery's router picks."""
    task = app.tasks.get(name)
    if task is not None:
        own = {key: getattr(task, key, None) for key in DESTINATION_OPTIONS}
        options = own | first_send_options(task, args, kwargs, options)
    try:
        route = app.amqp.router.route(dict(options), name, args, kwargs, task)
    except QueueNotFound as error:
        raise invalid(str(error.args[0]), "queue") from None
    except Exception as error:
        raise invalid(f"the app's router failed with {error!r}", "queue") from error
    queue = route.get("queue")
    key = route.get("routing_key")
    if key and not options.get("queue") and (queue is None or queue.routing_key != key):
        # A route by exchange and key alone leads to whichever queue is bound to them.
        queue = bound_queue(app.amqp.queues.values(), route.get("exchange"), key) or queue
    return str(queue.name if queue else app.conf.task_default_queue)


def bound_queue(queues: Any, exchange: Any, key: str) -> Any:
    name = getattr(exchange, "name", exchange)
    for queue in queues:
        if queue.routing_key == key and (not name or getattr(queue.exchange, "name", "") == name):
            return queue
    return None


def outside(queue: str | None, own: Sequence[str]) -> str | None:
    """Why `queue` may not be used, if it may not."""
    if not own or queue is None or queue in own:
        return None
    return f"{show(queue)} is not in mongo_beat_queues ({', '.join(own)})"


def check_queues(app: Any, own: Sequence[str]) -> None:
    """Refuse a default queue or a pin that would send this app's tasks to another app's workers."""
    if why := outside(app.conf.task_default_queue, own):
        raise SettingsError(f"task_default_queue: {why}; add it there, or choose one of them")
    for name, task in app.tasks.items():
        if why := outside(pin_of(task) or None, own):
            raise SettingsError(
                f"retry_in_queue of task {name}: {why}, so no worker would retry it"
            )
