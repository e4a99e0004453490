"""MongoDB as it is run in production: a replica set, and a sharded cluster."""

from contextlib import suppress
from typing import Any, Self

from pymongo.errors import ConnectionFailure

from devtools.server import START_TIMEOUT, Service
from devtools.servers import DATABASE, MongoClient, Mongod, MongoServer
from devtools.waiting import wait_for

# MongoDB's defaults leave a set without a primary for over ten seconds.
QUICK_ELECTIONS = {"electionTimeoutMillis": 2000, "heartbeatIntervalMillis": 500}


class Cluster(Service):
    """Several servers behind one URL."""

    hosts: str
    options = ""

    @property
    def url(self) -> str:
        return self.url_for(DATABASE)

    def url_for(self, database: str) -> str:
        return f"mongodb://{self.hosts}/{database}{self.options}"

    def client(self, **options: Any) -> MongoClient:
        """A new client. The caller closes it."""
        return MongoClient(self.url, tz_aware=True, **options)


class ReplicaSet(Cluster):
    def __init__(self, *flags: str, name: str = "rs", size: int = 3) -> None:
        super().__init__()
        self.name = name
        self.members = [Mongod(f"--replSet={name}", "--oplogSize=64", *flags) for _ in range(size)]
        for member in self.members:
            self._cleanup.callback(member.close)
        self.hosts = ",".join(member.address for member in self.members)
        self.options = f"?replicaSet={name}"
        self._holds_configuration = "--configsvr" in flags

    def start(self) -> Self:
        for member in self.members:
            member.start()
        config = {
            "_id": self.name,
            "configsvr": self._holds_configuration,
            "members": [{"_id": n, "host": m.address} for n, m in enumerate(self.members)],
            "settings": QUICK_ELECTIONS,
        }
        self.members[0].command("replSetInitiate", config)
        self.wait_until_healthy()
        return self

    def primary(self) -> Mongod:
        """The member that takes writes, waiting out an election."""
        return wait_for(
            lambda: next((m for m in self.members if _has_role(m, "ismaster")), None),
            START_TIMEOUT,
            f"a primary of {self.name}",
        )

    def wait_until_healthy(self) -> None:
        """Wait until there is a primary and every other running member follows it."""
        self.primary()
        wait_for(
            lambda: all(_has_role(m, "ismaster", "secondary") for m in self.members if m.running),
            START_TIMEOUT,
            f"the secondaries of {self.name}",
        )

    def step_down(self) -> Mongod:
        """Make the primary hand over, as in maintenance, and return it."""
        primary = self.primary()
        primary.command("replSetStepDown", 10, secondaryCatchUpPeriodSecs=10)
        return primary

    def kill_primary(self) -> Mongod:
        """Kill the primary and return it at once. Its `start` makes it rejoin."""
        primary = self.primary()
        primary.kill()
        return primary


class ShardedCluster(Cluster):
    """One `mongos` over shards of one member each."""

    mongos: MongoServer

    def __init__(self, shards: int = 2) -> None:
        super().__init__()
        self.shards: list[ReplicaSet] = []
        self._shard_count = shards

    def start(self) -> Self:
        enter = self._cleanup.enter_context
        config = enter(ReplicaSet("--configsvr", name="config", size=1))
        self.mongos = enter(MongoServer("mongos", f"--configdb=config/{config.hosts}"))
        self.hosts = self.mongos.address
        for number in range(self._shard_count):
            shard = enter(ReplicaSet("--shardsvr", name=f"shard{number}", size=1))
            self.mongos.command("addShard", f"{shard.name}/{shard.hosts}", name=shard.name)
            self.shards.append(shard)
        return self

    def shard_collection(
        self, collection: str, key: dict[str, Any], database: str = DATABASE
    ) -> None:
        """A hashed key spreads an empty collection over every shard at once."""
        self.mongos.command("enableSharding", database)
        self.mongos.command("shardCollection", f"{database}.{collection}", key=key)


def _has_role(member: Mongod, *roles: str) -> bool:
    if member.running:
        # A frozen member must not hold up the search for the others.
        with suppress(ConnectionFailure), member.client(serverSelectionTimeoutMS=1000) as client:
            reply = client.admin.command("isMaster")
            return any(reply.get(role) for role in roles)
    return False
