"""Every index, made on first use."""

from typing import Any

from pymongo import IndexModel
from pymongo.errors import NetworkTimeout

from celery_mongo_beat.store.connection import Connection

# Ends with what a scan for due schedules returns, so that it reads no documents.
_DUE_ORDER = [("priority", -1), ("due_at", 1), ("revision", 1), ("_id", 1)]
_UNLEASED = [("app", 1), ("v", 1), ("lease", 1)]

_made: set[tuple[object, ...]] = set()


def _index(name: str, *fields: str, only_with: str | None = None, **options: Any) -> IndexModel:
    if only_with:
        options["partialFilterExpression"] = {only_with: {"$exists": True}}
    return IndexModel([(field, 1) for field in fields], name=name, **options)


def _expiry() -> IndexModel:
    return _index("expiry", "expire_at", only_with="expire_at", expireAfterSeconds=0)


def _indexes(by_queue: bool) -> dict[str, list[IndexModel]]:
    # Each index slows every claim, so the one for queue filters exists only where they are used.
    due_by_queue = IndexModel([*_UNLEASED, ("queue", 1), *_DUE_ORDER], name="due_by_queue")
    return {
        "schedules": [
            IndexModel([*_UNLEASED, *_DUE_ORDER], name="due"),
            *([due_by_queue] if by_queue else []),
            _index("state", "app", "state", "_id"),
            _index("queue", "app", "queue", "_id", "task"),
            _index("source", "app", "source", "_id"),
            *(
                _index(field, "app", field, "_id", only_with=field)
                for field in ("group", "calendar_names", "children", "failures", "provisional")
            ),
            _expiry(),
        ],
        "runs": [
            _index("name", "app", "name", "slot", "_id"),
            _index("slot", "app", "slot", "_id"),
            _index("state", "app", "state", "slot", "_id"),
            _index("unsettled", "app", "check_at", only_with="check_at"),
            _expiry(),
        ],
        "beats": [_expiry()],
        "deployments": [_expiry()],
        "locks": [_expiry()],
    }


def ensure_indexes(connection: Connection, *, again: bool = False) -> None:
    settings = connection.settings
    key = (connection.key, settings.prefix, bool(settings.queues))

    def create() -> None:
        for name, indexes in _indexes(bool(settings.queues)).items():
            collection = connection.collection(name)
            try:
                collection.create_indexes(indexes)
            except NetworkTimeout:  # The build goes on in the server, and this waits for it.
                with connection.taking_long():
                    collection.create_indexes(indexes)

    if again or key not in _made:
        connection.call(create)
        _made.add(key)
