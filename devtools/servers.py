"""The two servers that nearly every run needs: MongoDB and Redis."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pymongo
import redis

from devtools import programs
from devtools.ports import HOST
from devtools.server import Server

MongoClient = pymongo.MongoClient[dict[str, Any]]

DATABASE = "scheduling"


class MongoServer(Server):
    """A `mongod` or a `mongos`, with test commands such as fail points switched on."""

    def __init__(self, program: str, *flags: str, version: str | None = None) -> None:
        path = programs.find(program, version)
        super().__init__()
        self.process = self._process(
            [
                path,
                f"--bind_ip={HOST}",
                f"--port={self.port}",
                "--nounixsocket",
                "--setParameter=enableTestCommands=1",
                "--setParameter=diagnosticDataCollectionEnabled=false",
                *flags,
            ]
        )

    @property
    def url(self) -> str:
        return self.url_for(DATABASE)

    def url_for(self, database: str) -> str:
        return f"mongodb://{self.address}/{database}"

    def client(self, **options: Any) -> MongoClient:
        """A new client of this one server. The caller closes it."""
        return MongoClient(self.url, tz_aware=True, directConnection=True, **options)

    def command(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """Run a command on the `admin` database."""
        with self.client() as client:
            reply: dict[str, Any] = client.admin.command(*args, **kwargs)
        return reply

    @contextmanager
    def fail_point(self, name: str, mode: Any = "alwaysOn", **data: Any) -> Iterator[None]:
        """For example `fail_point("failCommand", {"times": 1}, failCommands=["find"], ...)`."""
        self.command("configureFailPoint", name, mode=mode, data=data)
        try:
            yield
        finally:
            self.command("configureFailPoint", name, mode="off")


class Mongod(MongoServer):
    def __init__(self, *flags: str, version: str | None = None, cache_gb: float = 0.25) -> None:
        storage = ["--dbpath=.", f"--wiredTigerCacheSizeGB={cache_gb}"]
        super().__init__("mongod", *storage, *flags, version=version)


class Redis(Server):
    """Keeps its data over `stop`; with `appendonly`, over `kill` too."""

    def __init__(self, *flags: str, version: str | None = None, appendonly: bool = False) -> None:
        path = programs.find("redis-server", version)
        super().__init__()
        # Redis saves at shutdown only if it has a save point, however far off.
        storage = ["--save", "86400 1"]
        if appendonly:
            storage += ["--appendonly", "yes", "--appendfsync", "always"]
        self.process = self._process(
            [path, "--bind", HOST, "--port", str(self.port), *storage, *flags]
        )

    @property
    def url(self) -> str:
        return self.url_for(0)

    def url_for(self, database: int) -> str:
        return f"redis://{self.address}/{database}"

    def client(self, database: int = 0) -> redis.Redis:
        """A new client. The caller closes it."""
        return redis.Redis.from_url(self.url_for(database))

    def ready(self) -> bool:
        # It listens while it is still loading its data, and refuses commands until then.
        return "Ready to accept connections" in self.process.logs(since_start=True)
