"""Looking at what waits in a Redis queue, without taking it."""

import base64
import json
from dataclasses import dataclass
from typing import Any

import redis
from kombu.serialization import loads
from kombu.transport.redis import Channel


@dataclass(frozen=True)
class Message:
    headers: dict[str, Any]
    properties: dict[str, Any]
    args: list[Any]
    kwargs: dict[str, Any]

    @property
    def id(self) -> str:
        return self.headers["id"]

    @property
    def task(self) -> str:
        return self.headers["task"]


def messages(broker_url: str, queue: str = "celery") -> list[Message]:
    """In the order a worker would get them: by priority, then oldest first."""
    # kombu keeps one list for each step of priority.
    keys = [f"{queue}{Channel.sep}{step}" if step else queue for step in Channel.priority_steps]
    with redis.Redis.from_url(broker_url) as client:
        return [_decode(raw) for key in keys for raw in reversed(client.lrange(key, 0, -1))]


def _decode(raw: bytes) -> Message:
    envelope = json.loads(raw)
    body = base64.b64decode(envelope["body"])
    args, kwargs, _ = loads(body, envelope["content-type"], envelope["content-encoding"])
    return Message(envelope["headers"], envelope["properties"], args, kwargs)
