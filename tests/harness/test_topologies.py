"""The production topologies, with plain clients: a failure here is not the product's."""

import kombu
import psutil
import pymongo
import pytest
from pymongo.errors import ConnectionFailure, OperationFailure

from devtools.clusters import ReplicaSet, ShardedCluster
from devtools.rabbitmq import RabbitMQ
from devtools.secure import SecureMongod
from devtools.waiting import wait_for

pytestmark = pytest.mark.slow


def test_a_replica_set_takes_writes_after_a_step_down_and_a_killed_primary():
    with ReplicaSet() as replicas, replicas.client(w="majority") as client:
        things = client.get_database().things
        for fault in (replicas.step_down, replicas.kill_primary):
            former = fault()
            things.insert_one({"_id": fault.__name__})
            assert replicas.primary() is not former

        former.start()
        replicas.wait_until_healthy()
        assert things.count_documents({}) == 2


def test_a_sharded_cluster_spreads_a_collection_over_its_shards():
    with ShardedCluster() as cluster, cluster.client() as client:
        cluster.shard_collection("things", {"_id": "hashed"})
        client.get_database().things.insert_many({"_id": n} for n in range(50))

        assert len(cluster.shards) == 2
        for shard in cluster.shards:
            with shard.client() as direct:
                assert 0 < direct.get_database().things.count_documents({}) < 50


def test_a_secure_mongod_demands_tls_and_holds_a_user_to_its_privileges():
    may_insert = {"resource": {"db": "scheduling", "collection": "things"}, "actions": ["insert"]}
    with SecureMongod() as server:
        with pymongo.MongoClient(server.create_user("writer", privileges=[may_insert])) as client:
            client.get_database().things.insert_one({})
            with pytest.raises(OperationFailure, match="not authorized"):
                client.get_database().things.find_one()

        plain = pymongo.MongoClient(server.address, serverSelectionTimeoutMS=500)
        with plain, pytest.raises(ConnectionFailure):
            plain.admin.command("ping")


def test_rabbitmq_keeps_a_message_over_a_restart_on_loopback_and_leaves_nothing_running():
    with RabbitMQ() as broker:
        with kombu.Connection(broker.url, transport_options={"confirm_publish": True}) as sender:
            sender.SimpleQueue("jobs").put("hello")
        broker.restart()
        with kombu.Connection(broker.url) as receiver:
            assert receiver.SimpleQueue("jobs").get(timeout=30).payload == "hello"

        listeners = [
            connection.laddr.ip
            for process in processes_with_home(broker.folder)
            for connection in process.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert len(listeners) >= 3  # AMQP, Erlang's distribution and its port mapper
        assert set(listeners) <= {"127.0.0.1", "::1"}
        started = processes_with_home(broker.folder)

    wait_for(lambda: not any(map(alive, started)), what="RabbitMQ's processes to end")


def processes_with_home(folder):
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.environ().get("HOME") == str(folder)]


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
