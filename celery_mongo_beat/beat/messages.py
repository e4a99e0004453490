"""Making a run's message. It is always `apply_async` that does so, ahead of time where it can."""

import secrets
import time
from collections.abc import Mapping
from datetime import datetime
from types import FunctionType
from typing import Any

from celery import signals
from celery.beat import BeatLazyFunc
from celery.result import denied_join_result
from kombu.serialization import dumps

from celery_mongo_beat.beat.firing import Firing, Message
from celery_mongo_beat.beat.static import Local
from celery_mongo_beat.errors import invalid
from celery_mongo_beat.model import codec
from celery_mongo_beat.model.definition import read_payload
from celery_mongo_beat.model.envelope import Envelope
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.run import Run
from celery_mongo_beat.routing import TRANSPARENT, options_of, outside, queue_of
from celery_mongo_beat.settings import Settings

_serialize: Any = dumps  # kombu gives it no annotations
_PUBLISH_SIGNALS = (signals.before_task_publish, signals.after_task_publish, signals.task_sent)
_TIMING_OPTIONS = ("countdown", "eta", "expires")


class _Recorder:
    """A producer that keeps what it is given."""

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self.messages: list[Message] = []
        self.timed = False

    def publish(self, body: Any, *, serializer: str, declare: Any, **options: Any) -> None:
        options["content_type"], options["content_encoding"], data = _serialize(body, serializer)
        del options["retry_policy"]
        built_at = time.monotonic() if self.timed else None
        self.messages.append(Message.of(data, options, tuple(declare or ()), built_at))


class Builder:
    def __init__(self, app: Any, settings: Settings, local: Mapping[str, Local]) -> None:
        self._app = app
        self._settings = settings
        self._local = local
        self._recorder = _Recorder(app.connection_for_write())  # never connected

    def build(self, firings: list[Firing]) -> list[tuple[Firing, Exception]]:
        """Give each its messages, or mark it plain. Returns those that cannot be sent."""
        failed: list[tuple[Firing, Exception]] = []
        watched = self._sending_is_watched()
        plain_tasks: dict[str, bool] = {}
        token = secrets.token_hex(8)
        # Beat never reads a result. Without this, the Redis backend would subscribe to each.
        with denied_join_result():
            for firing in firings:
                name = firing.schedule.definition.task
                if name not in plain_tasks:
                    plain_tasks[name] = watched or _has_own_sending(self._app.tasks.get(name))
                try:
                    self._build(firing, token, plain=plain_tasks[name])
                except Exception as error:  # The app's own routers and serializers run here.
                    failed.append((firing, error))
        return failed

    def send_plain(self, firing: Firing, producer: Any) -> None:
        token = secrets.token_hex(8)
        with denied_join_result():
            for run in firing.plan.runs:
                args, kwargs, options = self._call_of(firing, run)
                args = [_evaluated(each) for each in args]
                kwargs = {name: _evaluated(each) for name, each in kwargs.items()}
                self._route(firing, args, kwargs, options)
                self._apply(firing, run, token, producer, args, kwargs, options)

    def _build(self, firing: Firing, token: str, *, plain: bool) -> None:
        recorder = self._recorder
        recorder.messages = []
        for run in firing.plan.runs:
            args, kwargs, options = self._call_of(firing, run)
            task = self._app.tasks.get(firing.schedule.definition.task)
            stated = {"expires": getattr(task, "expires", None), **options}
            timing = {key: stated[key] for key in _TIMING_OPTIONS if stated.get(key) is not None}
            firing.timing = timing or None
            # A fixed time becomes a time to live, which would be stale by the moment of sending.
            fixed_time = any(isinstance(each, datetime | str) for each in timing.values())
            lazy = "payload" in firing.schedule.definition.local and any(
                isinstance(each, BeatLazyFunc) for each in (*args, *kwargs.values())
            )
            if plain or fixed_time or lazy or firing.plain:
                firing.plain = True
                return
            recorder.timed = bool(timing)
            self._route(firing, args, kwargs, options)
            self._apply(firing, run, token, recorder, args, kwargs, options)
        firing.messages = recorder.messages

    def _call_of(self, firing: Firing, run: Run) -> tuple[list[Any], Keys, Keys]:
        definition = firing.schedule.definition
        local = self._local[firing.name].payload if "payload" in definition.local else None
        payload = local or read_payload(definition.payload)
        extra = codec.decode(run.kwargs) if run.kwargs else {}
        kwargs = {**payload.get("kwargs", {}), **extra}
        return list(payload.get("args", ())), kwargs, options_of(payload)

    def _route(self, firing: Firing, args: list[Any], kwargs: Keys, options: Keys) -> None:
        firing.queue = queue_of(self._app, firing.schedule.definition.task, args, kwargs, options)
        if why := outside(firing.queue, self._settings.queues):
            raise invalid(why, "queue")

    def _apply(
        self,
        firing: Firing,
        run: Run,
        token: str,
        producer: Any,
        args: list[Any],
        kwargs: Keys,
        options: Keys,
    ) -> None:
        schedule = firing.schedule
        name = schedule.definition.task
        envelope = Envelope(
            schedule.name,
            run.slot,
            token,
            run.id,
            schedule.app,
            schedule.uid,
            name,
            firing.queue,
            run.trigger,
            run.cause,
            resent=schedule.claimed_for is not None,
            exclusive=schedule.rules.overlap != "allow",
        )
        headers = {**(options.get("headers") or {}), "celery_beat_task": True}
        # kombu's own retry could send one token twice. A failed send is claimed again instead.
        options |= {"headers": headers | envelope.headers(), "retry": False, "producer": producer}
        options["task_id"] = options.get("task_id") or run.id
        if task := self._app.tasks.get(name):
            task.apply_async(args, kwargs, **options)
        else:
            self._app.send_task(name, args, kwargs, **options)

    def _sending_is_watched(self) -> bool:
        """Whether the app has code that expects to run at the moment of a real send."""
        app = self._app
        return bool(
            any(signal.receivers for signal in _PUBLISH_SIGNALS)
            or app.conf.task_send_sent_event
            or app.conf.task_always_eager
            or app.conf.task_protocol != 2
            or not _is_celerys(app.send_task, "celery.app.base")
            or not _is_celerys(app.amqp.send_task_message, "celery.app.amqp")
        )


def _evaluated(value: Any) -> Any:
    return value() if isinstance(value, BeatLazyFunc) else value


def _has_own_sending(task: Any) -> bool:
    return task is not None and not _is_celerys(task.apply_async, "celery.app.task")


def _is_celerys(method: Any, module: str) -> bool:
    """By the module of its code, since a tracing library's wrapper copies the original's name."""
    function: Any = getattr(method, "__func__", method)
    if id(getattr(function, TRANSPARENT, None)) == id(function):  # `wraps` copies the mark too
        function = function.__wrapped__
    return type(function) is FunctionType and function.__globals__.get("__name__") == module
