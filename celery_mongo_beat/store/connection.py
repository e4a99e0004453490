"""The way to MongoDB: shared clients, timeouts, retries, and errors without passwords."""

import os
import re
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from datetime import UTC
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import parse_qs, quote, unquote

import pymongo
from bson.codec_options import CodecOptions, DatetimeConversion
from bson.errors import BSONError
from pymongo import errors
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.write_concern import WriteConcern
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential, wait_random

from celery_mongo_beat.errors import SettingsError, StoreError
from celery_mongo_beat.settings import Settings

Document = dict[str, Any]
P = ParamSpec("P")
T = TypeVar("T")
PartT = TypeVar("PartT", bound="Part")

FORMAT = 1
DEFAULT_DATABASE = "celery_beat"
CHUNK = 1000
DUPLICATE_KEY = 11000

_DEFAULT_OPTIONS = {
    "serverSelectionTimeoutMS": 3000,
    "connectTimeoutMS": 3000,
    "socketTimeoutMS": 5000,
    # After an error, a streaming monitor can take 10 s to find the server again; this, half of one.
    "serverMonitoringMode": "poll",
}
_LONG_SECONDS = 600
# The server is unreachable, stepping down or shutting down (MongoDB's error_codes.yml).
_TRANSIENT_CODES = {6, 7, 64, 89, 91, 133, 134, 189, 262, 9001, 10107, 11600, 11602, 13435, 13436}
# A date that Python cannot hold must spoil its own document only, not the whole reply.
_CODEC: CodecOptions[Document] = CodecOptions(
    tz_aware=True,
    tzinfo=UTC,
    datetime_conversion=DatetimeConversion.DATETIME_AUTO,
    unicode_decode_error_handler="replace",
)
# A standalone MongoDB 8 acknowledges a majority write before it is in the journal, even with `j`.
_JOURNALED, _MAJORITY = WriteConcern(w=1, j=True), WriteConcern("majority")

_clients: dict[tuple[str, str], pymongo.MongoClient[Document]] = {}
_clients_lock = threading.Lock()


def _forget_clients() -> None:
    """A forked child must not use its parent's sockets, nor a lock that a lost thread held."""
    global _clients_lock
    _clients.clear()
    _clients_lock = threading.Lock()


os.register_at_fork(after_in_child=_forget_clients)


class Connection:
    """Does no I/O until it is used. All with one URL and options share one client per process."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.key = (settings.url, repr(sorted(settings.client_options.items())))
        self._client: pymongo.MongoClient[Document] | None = None
        self._collections: dict[tuple[str, bool], Collection[Document]] = {}
        backoff = settings.retry_backoff.total_seconds()
        self._retrying = Retrying(
            retry=retry_if_exception(_is_transient),
            stop=stop_after_attempt(settings.retry_attempts),
            wait=wait_exponential(backoff, max=settings.retry_interval)
            + wait_random(0, backoff / 2),
            reraise=True,
        )

    @property
    def database(self) -> Database[Document]:
        client = _clients.get(self.key) or self._connect()
        if client is not self._client:
            self._collections = {}
            self._database = client.get_default_database(
                DEFAULT_DATABASE,
                codec_options=_CODEC,
                read_preference=pymongo.ReadPreference.PRIMARY,
            )
            self._client = client
        return self._database

    def collection(self, name: str) -> Collection[Document]:
        """One whose writes outlive a crash. It can need the server: ask inside `call` or `once`."""
        database = self.database
        while not (servers := database.client.topology_description.known_servers):
            self.command("ping")
        standalone = servers[0].server_type_name == "Standalone"
        if (name, standalone) not in self._collections:
            self._collections[name, standalone] = database.get_collection(
                self.settings.prefix + name, write_concern=_JOURNALED if standalone else _MAJORITY
            )
        return self._collections[name, standalone]

    def command(self, command: str | Document) -> Document:
        # Unlike a collection, a command does not inherit the database's way of reading dates.
        return self.database.command(command, codec_options=_CODEC)

    def call(self, operation: Callable[[], T]) -> T:
        """Run `operation`, again after a transient error. It must be safe to repeat."""
        try:
            return self._retrying(operation)
        except (errors.PyMongoError, BSONError) as error:
            raise self.failure(error) from None

    def once(self, operation: Callable[[], T], seconds: float) -> T:
        """Run `operation` once, for a caller that cannot wait."""
        try:
            with pymongo.timeout(seconds):
                return operation()
        except (errors.PyMongoError, BSONError) as error:
            raise self.failure(error) from None

    def taking_long(self) -> AbstractContextManager[None]:
        """Lifts the timeouts, for work that grows with the data."""
        self.command("ping")  # An outage must not get that patience.
        return pymongo.timeout(_LONG_SECONDS)

    def failure(self, error: Exception) -> StoreError:
        cause = re.split(r", Timeout: |, full error: | \(configured timeouts", str(error))[0]
        return StoreError(self._scrubbed(f"MongoDB at {address_of(self.settings.url)}: {cause}"))

    def _connect(self) -> pymongo.MongoClient[Document]:
        url, options = self.settings.url, self.settings.client_options
        stated = {name.lower() for name in (*parse_qs(url.partition("?")[2]), *options)}
        defaults = {k: v for k, v in _DEFAULT_OPTIONS.items() if k.lower() not in stated}
        with _clients_lock:
            if self.key not in _clients:
                try:
                    client: pymongo.MongoClient[Document]
                    client = pymongo.MongoClient(url, **{**defaults, "connect": False, **options})
                except (errors.PyMongoError, ValueError, TypeError, OSError) as error:
                    # A password with an unescaped "/" is misread as a host and port, and quoted.
                    unescaped = re.search(r"://.*[/?#].*@", url)
                    cause = "escape the password, as in %2F for /" if unescaped else str(error)
                    raise SettingsError(
                        self._scrubbed(f"mongo_beat_url or mongo_beat_client_options: {cause}")
                    ) from None
                _clients[self.key] = client
            return _clients[self.key]

    def _scrubbed(self, message: str) -> str:
        match = re.search(r"://[^:]*:(.+)@", self.settings.url)
        secrets = [match[1], unquote(match[1])] if match else []
        secrets += [
            str(v) for k, v in self.settings.client_options.items() if "password" in k.lower()
        ]
        for secret in filter(None, secrets):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "**", message)
        return message


class Part:
    """One collection, seen through an app's name and queues."""

    name: str

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.settings = settings = connection.settings
        self.scope: Document = {"app": settings.app}
        if settings.queues:
            self.scope["queue"] = {"$in": list(settings.queues)}
        self.id_prefix = id_prefix(settings.app)

    @property
    def collection(self) -> Collection[Document]:
        return self.connection.collection(self.name)


def retried(method: Callable[Concatenate[PartT, P], T]) -> Callable[Concatenate[PartT, P], T]:
    """For a method that is safe to repeat, even when its first outcome is unknown."""

    @wraps(method)
    def call(self: PartT, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self.connection.call(lambda: method(self, *args, **kwargs))

    return call


def duplicates_in(write: Callable[[], object]) -> list[int]:
    """Run an unordered bulk write, and return the positions that hit an existing id."""
    try:
        write()
    except errors.BulkWriteError as error:
        failed = error.details["writeErrors"]
        if error.details.get("writeConcernErrors") or any(
            each["code"] != DUPLICATE_KEY for each in failed
        ):
            # pymongo's own message quotes the documents, and with them users' arguments.
            first = (
                next((each for each in failed if each["code"] != DUPLICATE_KEY), None)
                or error.details["writeConcernErrors"][0]
            )
            raise errors.OperationFailure(first["errmsg"], first["code"]) from None
        return [each["index"] for each in failed]
    return []


def id_prefix(app: str) -> str:
    return quote(app, safe="") + "/"


def address_of(url: str) -> str:
    """A URL without its credentials and options."""
    return re.sub(r"://.*@", "://", url).partition("?")[0]


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, errors.BulkWriteError):
        found = error.details["writeErrors"] + error.details.get("writeConcernErrors", [])
        return any(each["code"] in _TRANSIENT_CODES for each in found)
    return isinstance(error, errors.ConnectionFailure) or (
        isinstance(error, errors.OperationFailure)
        and (error.code in _TRANSIENT_CODES or error.has_error_label("RetryableWriteError"))
    )
