"""Puts the guard into a worker, and binds the worker to its app's queues."""

from collections.abc import Callable, Mapping
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

from celery import signals
from celery.app.task import Context, Task
from celery.exceptions import TimeLimitExceeded, WorkerLostError
from celery.utils.text import str_to_list

from celery_mongo_beat.errors import SettingsError, brief
from celery_mongo_beat.model.envelope import RUN, Envelope
from celery_mongo_beat.routing import check_queues, outside
from celery_mongo_beat.settings import settings_of
from celery_mongo_beat.worker.guard import Guard

_SPAWNED_MODULE = "celery_mongo_beat.worker.spawned"

_installed: WeakSet[Any] = WeakSet()
_guards: WeakKeyDictionary[Any, Guard] = WeakKeyDictionary()
_received: WeakSet[Any] = WeakSet()  # scheduled requests that the main process still holds


def install(app: Any) -> None:
    """Guard this app's workers. Needed only where the `celery` command does not start them."""
    _installed.add(app)
    signals.celeryd_init.connect(_on_installed_worker_start)
    signals.worker_init.connect(_on_installed_worker_init)


def on_worker_start(instance: Any, options: Mapping[str, Any]) -> None:
    app = instance.app
    try:
        queues = guard(app).gate.settings.queues
        check_queues(app, queues)
        _bind(app, queues, str_to_list(options.get("queues")))
    except SettingsError as error:
        # Celery logs a receiver's Exception and goes on.
        raise SystemExit(f"Error: {error}") from None
    app.conf.include = (*app.conf.include, _SPAWNED_MODULE)


def guard(app: Any) -> Guard:
    if app not in _guards:
        _guards[app] = Guard(settings_of(app))
        Task.__trace__ = _GuardedTracer()
        signals.task_received.connect(_on_received)
        signals.task_revoked.connect(_on_revoked)
        signals.task_unknown.connect(_on_unknown)
        signals.task_failure.connect(_on_failure)
        signals.worker_process_shutdown.connect(_on_shutdown)
        signals.worker_shutdown.connect(_on_shutdown)
    return _guards[app]


def is_guarded(app: Any) -> bool:
    return app in _guards


class _GuardedTracer:
    """Wraps each tracer that Celery gives a task, whenever and in whichever process it does so.

    The tracer stores `STARTED` and sends `task_prerun`, so a copy is stopped before both.
    """

    def __get__(self, task: Any, owner: object = None) -> Any:
        return None if task is None else vars(task).get("__trace__")

    def __set__(self, task: Any, tracer: Callable[..., Any] | None) -> None:
        app_guard = _guards.get(task.app)
        if tracer is None or app_guard is None:
            vars(task)["__trace__"] = tracer
            return

        def guarded(uuid: str, args: Any, kwargs: Any, request: Any = None) -> Any:
            envelope = _envelope(request, uuid, task.name) if request and RUN in request else None
            if envelope is None:
                return tracer(uuid, args, kwargs, request)
            context = Context(request, args=args, kwargs=kwargs)
            return app_guard.run(
                task, envelope, context, lambda: tracer(uuid, args, kwargs, request)
            )

        vars(task)["__trace__"] = guarded


def _envelope(headers: Mapping[str, Any], task_id: str, name: str) -> Envelope | None:
    """A task may copy its own headers to other tasks that it sends. Those are not the run."""
    envelope = Envelope.of(headers)
    # Where the app chose its own task id, the run is the task that began its workflow.
    first = envelope and name == envelope.task and headers.get("root_id") == task_id
    return envelope if envelope and (task_id == envelope.id or first) else None


def _bind(app: Any, own: tuple[str, ...], asked: list[str] | None) -> None:
    for queue in asked or ():
        if why := outside(queue, own):
            raise SettingsError(f"-Q: {why}, so this worker would take another app's messages")
    if own and not asked:
        try:
            app.amqp.queues.select(own)
        except KeyError as error:
            raise SettingsError(f"mongo_beat_queues: {error} is not in task_queues") from None


def _on_installed_worker_start(instance: Any, options: Mapping[str, Any], **_: Any) -> None:
    if instance.app in _installed:
        on_worker_start(instance, options)


def _on_installed_worker_init(sender: Any, **_: Any) -> None:
    """An embedded worker, as in Celery's own test helpers, sends no `celeryd_init`."""
    if sender.app in _installed and sender.app not in _guards:
        on_worker_start(sender, {"queues": list(sender.app.amqp.queues._consume_from or ())})


def _on_received(request: Any, **_: Any) -> None:
    if RUN in request.request_dict:
        _received.add(request)


def _on_revoked(sender: Any, request: Any, expired: bool, **_: Any) -> None:
    state = "expired" if expired else "revoked"
    error = "it expired before a worker started it" if expired else "it was revoked"
    _discard(sender.app, vars(request), state=state, error=error)


def _on_unknown(sender: Any, message: Any, name: str, **_: Any) -> None:
    error = f"worker {sender.hostname} does not know the task {name!r}"
    _discard(sender.app, message.headers or {}, state="failed", error=error)


def _on_failure(sender: Any, task_id: str, exception: BaseException, **_: Any) -> None:
    """These two end the task's process, so only the main one can tell."""
    if isinstance(exception, WorkerLostError):
        outcome: dict[str, Any] = {"state": "lost", "worker_died": True}
    elif isinstance(exception, TimeLimitExceeded):
        outcome = {"state": "failed"}
    else:
        return
    for request in [each for each in _received if each.id == task_id]:
        _discard(sender.app, request.request_dict, error=brief(exception), **outcome)


def _discard(app: Any, headers: Mapping[str, Any], **outcome: Any) -> None:
    envelope = _envelope(headers, str(headers.get("id")), str(headers.get("task")))
    if envelope and app in _guards:
        _guards[app].discard(envelope, headers.get("retries") or 0, **outcome)


def _on_shutdown(**_: Any) -> None:
    for each in list(_guards.values()):
        each.finish()
