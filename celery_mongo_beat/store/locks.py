"""Named locks. One lasts while it is renewed, by the server's clock; the TTL index only tidies."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pymongo.errors import DuplicateKeyError

from celery_mongo_beat.errors import ConflictError, StoreError
from celery_mongo_beat.store.connection import FORMAT, Part, retried

_WAIT_SECONDS = 300
_POLL_SECONDS = 0.05


class Locks(Part):
    name = "locks"

    @contextmanager
    def held(self, name: str) -> Iterator[Callable[[], None]]:
        """Wait for the lock and keep it renewed. Yields a check that raises once it is lost."""
        key, owner = self.id_prefix + name, secrets.token_hex(8)
        deadline = time.monotonic() + _WAIT_SECONDS
        while not self.acquire(key, owner):
            if time.monotonic() > deadline:
                raise ConflictError(f"another process has held the {name} lock for five minutes")
            time.sleep(_POLL_SECONDS)
        done = threading.Event()
        ttl = self.settings.lock_ttl.total_seconds()
        renewed = time.monotonic()

        def keep() -> None:
            nonlocal renewed
            while not done.wait(ttl / 4):
                asked = time.monotonic()
                with suppress(StoreError):
                    if self.renew(key, owner):
                        renewed = asked

        def check() -> None:
            if time.monotonic() - renewed > ttl and not self.renew(key, owner):
                raise StoreError(f"the {name} lock was lost to another process; run this again")

        threading.Thread(target=keep, name=f"mongo-beat-{name}-lock", daemon=True).start()
        try:
            yield check
        finally:
            done.set()
            with suppress(StoreError):  # It then expires by itself.
                self.release(key, owner)

    @retried
    def acquire(self, key: str, owner: str) -> bool:
        # An expiry further off than its own ttl was set before the server's clock went back.
        expired = {"$gt": [{"$abs": {"$subtract": ["$$NOW", "$renewed_at"]}}, "$ttl_ms"]}
        free = {"$or": [{"$not": "$renewed_at"}, {"$eq": ["$owner", owner]}, expired]}
        taken = {"$mergeObjects": ["$$ROOT", self._fields(owner)]}
        update = [{"$replaceWith": {"$cond": [free, taken, "$$ROOT"]}}]
        try:
            lock = self.collection.find_one_and_update(
                {"_id": key}, update, upsert=True, return_document=True
            )
        except DuplicateKeyError:
            return False
        return lock is not None and lock["owner"] == owner

    @retried
    def renew(self, key: str, owner: str) -> bool:
        update = [{"$set": self._fields(owner)}]
        return bool(self.collection.update_one({"_id": key, "owner": owner}, update).matched_count)

    @retried
    def release(self, key: str, owner: str) -> None:
        self.collection.delete_one({"_id": key, "owner": owner})

    def _fields(self, owner: str) -> dict[str, object]:
        ttl = int(self.settings.lock_ttl.total_seconds() * 1000)
        return {
            "v": FORMAT,
            "owner": {"$literal": owner},
            "ttl_ms": ttl,
            "renewed_at": "$$NOW",
            "expire_at": {"$add": ["$$NOW", ttl]},
        }
