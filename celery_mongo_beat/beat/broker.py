"""The beat's own connection to the broker, with timeouts and confirms."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from celery_mongo_beat.beat.firing import Message
from celery_mongo_beat.errors import MongoBeatError, without_passwords
from celery_mongo_beat.model.envelope import RUN

_NEVER_FULL = 10**9
_REDECLARE_SECONDS = 1


class BrokerError(MongoBeatError):
    """The broker failed. What was being published may or may not have arrived."""


class Broker:
    def __init__(self, app: Any, timeout: float) -> None:
        self._app = app
        self._timeout = timeout
        self._connection: Any = None
        self._confirms: _Confirms | None = None
        self._declared_at = 0.0

    def connect(self) -> None:
        if self._connection is None:
            with self.failing():
                self._connection = connection = self._new_connection()
                connection.ensure_connection(
                    max_retries=len(connection.alt), interval_start=0, interval_step=0
                )
                channel = connection.default_channel
                if hasattr(channel, "confirm_select"):
                    self._confirms = _Confirms(channel, self._timeout)

    def disconnect(self) -> None:
        connection, self._connection, self._confirms = self._connection, None, None
        if connection is not None:
            with suppress(Exception):  # It is broken, or about to be left anyway.
                connection.collect(socket_timeout=0.1)

    def producer(self) -> Any:
        self.connect()
        if time.monotonic() - self._declared_at > _REDECLARE_SECONDS:
            # Redis forgets a queue's bindings when it restarts empty, and says nothing.
            self._connection.declared_entities.clear()
            self._declared_at = time.monotonic()
        return self._app.amqp.Producer(self._connection.default_channel, auto_declare=False)

    def load(self, messages: Sequence[Message], *, encode: bool) -> "Cargo":
        with self.failing():
            return Cargo(self, messages, encode=encode)

    def confirm(self) -> None:
        """Wait until the broker has taken all that was published."""
        if self._confirms:
            with self.failing():
                self._confirms.wait()

    def is_its_error(self, error: Exception) -> bool:
        connection = self._connection
        kinds = (*connection.connection_errors, *connection.channel_errors) if connection else ()
        return isinstance(error, kinds) or isinstance(error.__cause__, kinds)

    @contextmanager
    def failing(self) -> Iterator[None]:
        try:
            yield
        except BrokerError:
            raise
        except Exception as error:  # Each transport has errors of its own.
            self.disconnect()
            cause = error.__cause__ or error
            # redis-py quotes the failed command, and with it a task's arguments.
            text = str(cause).rpartition("caused error: ")[2][:300]
            raise BrokerError(without_passwords(f"{type(cause).__name__}: {text}")) from None

    def _new_connection(self) -> Any:
        app, seconds = self._app, self._timeout
        timeouts = {
            "redis": {"socket_timeout": seconds, "socket_connect_timeout": seconds},
            "amqp": {"read_timeout": seconds, "write_timeout": seconds},
        }
        driver = app.connection_for_write().transport.driver_type
        options = {**timeouts.get(driver, {}), **app.conf.broker_transport_options}
        # We confirm a batch at a time, and the client's own retry could send one token twice.
        options |= {"confirm_publish": False, "retry_on_timeout": False}
        return app.connection_for_write(transport_options=options)


class Cargo:
    """Messages for which all that can be done before their time is done."""

    def __init__(self, broker: Broker, messages: Sequence[Message], *, encode: bool) -> None:
        self._broker = broker
        self._producer = producer = broker.producer()
        for entity in {id(e): e for message in messages for e in message.declare}.values():
            producer.maybe_declare(entity)
        self._batch = ExitStack()
        self._rest = messages
        if producer.supports_batch_publish:
            self._batch.enter_context(producer.batch(max_size=_NEVER_FULL))
            if encode:
                self._rest = [message for message in messages if message.built_at is not None]
                self._publish(message for message in messages if message.built_at is None)

    def send(self) -> None:
        with self._broker.failing(), self._batch:
            self._publish(self._rest)

    def discard(self) -> None:
        # kombu sends a batch when its block ends, unless it ends with an error.
        with suppress(Exception), self._batch:
            raise BrokerError("discarded")

    def _publish(self, messages: Iterable[Message]) -> None:
        for message in messages:
            self._producer.publish(message.body, **message.options())


class _Confirms:
    """AMQP publisher confirms, awaited for many messages at once."""

    def __init__(self, channel: Any, timeout: float) -> None:
        self._connection = channel.connection
        self._timeout = timeout
        self._count = 0
        self._open: dict[int, None] = {}
        self._publish = channel.basic_publish
        channel.basic_publish = self._counted
        channel.events["basic_ack"].add(self._acked)
        channel.events["basic_nack"].add(self._refused)
        channel.events["basic_return"].add(self._returned)
        channel.confirm_select()

    def wait(self) -> None:
        while self._open:
            self._connection.drain_events(timeout=self._timeout)

    def _counted(self, message: Any, *args: Any, **kwargs: Any) -> Any:
        # Without this, a message for a queue that someone deleted is confirmed, and dropped.
        if RUN in (message.headers or ()):
            kwargs["mandatory"] = True
        result = self._publish(message, *args, **kwargs)
        self._count += 1
        self._open[self._count] = None
        return result

    def _acked(self, tag: int, multiple: bool) -> None:
        for each in [each for each in self._open if each <= tag] if multiple else [tag]:
            self._open.pop(each, None)

    def _returned(self, *_: Any) -> None:
        raise ConnectionError("no queue took a message; check its exchange and routing key")

    def _refused(self, tag: int, multiple: bool) -> None:
        raise ConnectionError("the broker refused a message; its queue may be full")
