"""Fetches RedBeat's keys from Redis, with read commands only, or from a dump of them."""

import re
from typing import Any, NamedTuple

import redis

from celery_mongo_beat.errors import ValidationError, show
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.store.connection import CHUNK, address_of
from celery_mongo_beat.sync.importers.dumps import read_dump, refusal

_TIMEOUT_SECONDS = 10


class Stored(NamedTuple):
    name: str
    fields: Keys
    score: float  # when RedBeat next looks at it; -1 is never
    static: bool


def read_stored(source: str, prefix: str) -> list[Stored]:
    """The entries in the sorted set, which are all that RedBeat itself would run."""
    live = source.startswith(("redis://", "rediss://", "unix://"))
    scores, statics, hashes = (_from_redis if live else _from_dump)(source, prefix)
    if not scores:
        raise refusal(
            address_of(source),
            f"has no RedBeat entries under {show(prefix + ':schedule')}; "
            "check the database number, or give redbeat_key_prefix as --key-prefix",
        )
    stored = []
    for (key, score), fields in zip(scores.items(), hashes, strict=True):
        name = key.removeprefix(prefix)
        usable = fields if isinstance(fields, dict) else {}
        stored.append(Stored(name, usable, score, name in statics))
    return sorted(stored, key=lambda each: each.name)


def _from_redis(url: str, prefix: str) -> tuple[dict[str, float], set[str], list[Any]]:
    # A password with an unescaped "/" is misread as a host and port, and would be quoted.
    if re.search(r"://[^/]*:.*[/?#].*@", url):
        raise ValidationError(f"{address_of(url)}: escape the password, as in %2F for /")
    try:
        client: Any = redis.Redis.from_url(
            url,
            decode_responses=True,
            encoding_errors="surrogateescape",
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
        )
    except (ValueError, TypeError):
        raise ValidationError(f"{address_of(url)}: is not a valid Redis URL") from None
    try:
        with client, client.pipeline(transaction=False) as pipe:
            scores = dict(client.zrange(prefix + ":schedule", 0, -1, withscores=True))
            keys, hashes = list(scores), []
            for start in range(0, len(keys), CHUNK):
                for key in keys[start : start + CHUNK]:
                    pipe.hgetall(key)
                hashes += pipe.execute(raise_on_error=False)
            if refused := next((each for each in hashes if _is_refusal(each)), None):
                raise refused
            return scores, client.smembers(prefix + ":statics"), hashes
    except (redis.RedisError, TypeError) as error:  # TypeError: an unknown option in the URL
        raise ValidationError(f"Redis at {address_of(url)}: {error}") from None


def _is_refusal(reply: object) -> bool:
    """A key of the wrong type is one bad entry. Any other error would hide a good one."""
    return isinstance(reply, redis.RedisError) and "WRONGTYPE" not in str(reply)


def _from_dump(path: str, prefix: str) -> tuple[dict[str, float], set[str], list[Any]]:
    values = read_dump(path, "a redis://, rediss:// or unix:// URL, or a JSON dump")
    try:
        (dump,) = values
        by_key = {key: each["value"] for key, each in dump.items()}
        scores = {str(key): float(score) for key, score in by_key.get(prefix + ":schedule", ())}
        return scores, set(by_key.get(prefix + ":statics", ())), [by_key.get(k) for k in scores]
    except (ValueError, TypeError, KeyError, AttributeError):
        shape = '{"KEY": {"type": ..., "value": ...}}'
        raise refusal(path, f"is not a dump of RedBeat's keys; expected {shape}") from None
