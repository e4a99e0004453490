"""The `mongo_beat_*` settings, read and checked."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from celery_mongo_beat.errors import SettingsError, ValidationError, show, suggestion
from celery_mongo_beat.model.keys import NAME, Key, Kind, Table, one_or_more, text, whole_number
from celery_mongo_beat.model.values import DURATION, DURATION_OR_ZERO, duration

PREFIX = "mongo_beat_"
URL_VARIABLE = "MONGO_BEAT_URL"
UNNAMED_APP = "default"
SHORTEST_LOCK_TTL = timedelta(milliseconds=500)


@dataclass(frozen=True)
class Settings:
    url: str = field(repr=False)
    app: str
    client_options: Mapping[str, Any] = field(default_factory=dict, repr=False)
    prefix: str = "celery_beat_"
    queues: tuple[str, ...] = ()
    instance: str | None = None
    files: tuple[str, ...] = ()
    allow_tasks: tuple[str, ...] = ()
    lock_ttl: timedelta = timedelta(seconds=5)
    misfire_threshold: timedelta = timedelta(seconds=60)
    retry_attempts: int = 3
    retry_backoff: timedelta = timedelta(milliseconds=200)
    retry_interval: timedelta = timedelta(seconds=1)
    history_ttl: timedelta = timedelta(days=30)
    start_timeout: timedelta = timedelta(hours=1)
    max_prepared: int = 100_000
    metrics_port: int | None = None
    metrics_host: str = "127.0.0.1"


def _read_url(value: object) -> str:
    if not isinstance(value, str) or not value.strip().startswith(("mongodb://", "mongodb+srv://")):
        raise ValueError("expected a URL that starts with mongodb:// or mongodb+srv://")
    return value.strip()


def _read_options(value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"expected a dict of pymongo options, got a {type(value).__name__}")
    return dict(value)


def _read_prefix(value: object) -> str:
    if not isinstance(value, str) or not re.fullmatch(r"(?!system\.)([\w-][\w.-]{0,59})?", value):
        raise ValueError(f"expected up to 60 letters, digits, '_', '-' or '.', got {show(value)}")
    return value


def _read_lock_ttl(value: object) -> timedelta:
    if duration(value) < SHORTEST_LOCK_TTL:
        raise ValueError(f"expected 500ms or more, got {show(value)}")
    return duration(value)


def _several(item: Kind) -> Kind:
    def read(value: object) -> tuple[str, ...]:
        values = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return tuple(dict.fromkeys(one_or_more(item, 10_000).read(values)))

    return Kind(read, {})


_SPAN = Kind(lambda value: duration(DURATION.read(value)), {})
_SPAN_OR_ZERO = Kind(lambda value: duration(DURATION_OR_ZERO.read(value)), {})
_QUEUE = Kind(lambda value: NAME.read(getattr(value, "name", value)), {})
_PATH = Kind(lambda v: text(4096).read(os.fspath(v) if isinstance(v, os.PathLike) else v), {})

_KINDS = {
    "url": Kind(_read_url, {}),
    "app": NAME,
    "client_options": Kind(_read_options, {}),
    "prefix": Kind(_read_prefix, {}),
    "queues": _several(_QUEUE),
    "instance": NAME,
    "files": _several(_PATH),
    "allow_tasks": _several(NAME),
    "lock_ttl": Kind(_read_lock_ttl, {}),
    "misfire_threshold": _SPAN_OR_ZERO,
    "retry_attempts": whole_number(1, 100),
    "retry_backoff": _SPAN_OR_ZERO,
    "retry_interval": _SPAN,
    "history_ttl": _SPAN,
    "start_timeout": _SPAN,
    "max_prepared": whole_number(0, 10**7),
    "metrics_port": whole_number(1, 65535),
    "metrics_host": NAME,
}
_KEYS = Table({PREFIX + name: Key(kind, "") for name, kind in _KINDS.items()})


def read_settings(values: Mapping[str, Any]) -> Settings:
    """From settings named without their prefix."""
    raw = {PREFIX + name: value for name, value in values.items()}
    raw[PREFIX + "url"] = raw.get(PREFIX + "url") or os.environ.get(URL_VARIABLE) or None
    try:
        read = {name.removeprefix(PREFIX): value for name, value in _KEYS.read(raw).items()}
    except ValidationError as error:
        raise SettingsError(str(error)) from None
    if "url" not in read:
        raise SettingsError(
            f"mongo_beat_url is not set: set it, or the variable {URL_VARIABLE}, to a URL such as "
            "mongodb://localhost:27017/scheduling"
        )
    if "app" not in read:
        raise SettingsError(
            'the Celery app has no name: write Celery("name") or set mongo_beat_app'
        )
    return Settings(**read)


def written_in(app: Any) -> dict[str, Any]:
    """A Celery app's `mongo_beat_*` settings, unchecked and named without their prefix."""
    conf = app.conf
    namespace = f"{app.namespace.rstrip('_')}_".lower() if app.namespace else ""
    values: dict[str, Any] = {}
    for key in list(conf.keys()):
        name = str(key).lower().removeprefix(namespace)
        if name.startswith(PREFIX):
            # Celery's own lookup settles which of two spellings wins.
            values[name.removeprefix(PREFIX)] = conf.get(name, conf[key])
        elif name.startswith(("mongobeat_", "beat_mongo_", "mongodb_beat_")):
            raise SettingsError(f"{key}: unknown key{suggestion(name, _KEYS)}")
    return values


def settings_of(app: Any) -> Settings:
    values = written_in(app)
    if values.get("app") is None:
        values["app"] = _name_of(app)
    return read_settings(values)


def _name_of(app: Any) -> str | None:
    """`Celery(__name__)` has one name, whether its module is imported or run."""
    if app.main != "__main__":
        return app.main or UNNAMED_APP
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return str(spec.name)
    return Path(file).stem if (file := getattr(main, "__file__", None)) else None
