"""A broker's queues: a cheap way to count their messages, and a way to read them afterwards."""

import base64
import json
from collections.abc import Sequence
from typing import Any

import kombu

from devtools.rabbitmq import RabbitMQ
from devtools.servers import Redis

# A message's headers, and its arguments as JSON.
RawMessage = tuple[dict[str, Any], bytes | str]


class RedisQueues:
    def __init__(self, broker: Redis, names: Sequence[str]) -> None:
        self.names = names
        self._client = broker.client()

    def lengths(self) -> list[int]:
        pipe = self._client.pipeline(transaction=False)
        for name in self.names:
            pipe.llen(name)
        return pipe.execute()

    def read(self, name: str, count: int) -> list[RawMessage]:
        """The oldest `count` messages, oldest first."""
        envelopes = map(json.loads, reversed(self._client.lrange(name, -count, -1)))
        return [(each["headers"], base64.b64decode(each["body"])) for each in envelopes]

    def close(self) -> None:
        self._client.close()


class RabbitQueues:
    def __init__(self, broker: RabbitMQ, names: Sequence[str]) -> None:
        self.names = names
        self._connection = kombu.Connection(broker.url)
        self._channel = self._connection.channel()
        for name in names:
            self._channel.queue_declare(name, durable=True, auto_delete=False)

    def lengths(self) -> list[int]:
        return [self._channel.queue_declare(n, passive=True).message_count for n in self.names]

    def read(self, name: str, count: int) -> list[RawMessage]:
        messages = (self._channel.basic_get(name, no_ack=True) for _ in range(count))
        return [(message.headers, message.body) for message in messages]

    def close(self) -> None:
        self._connection.close()
