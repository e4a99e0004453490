"""Loopback ports that stay free while their server is down."""

import random
import socket
from collections.abc import Iterator
from contextlib import contextmanager

HOST = "127.0.0.1"

# Below the range that the kernel gives to outgoing connections, which could take a stopped
# server's port, and clear of MongoDB's and RabbitMQ's well-known ones.
PORTS = range(16000, 25000)


@contextmanager
def reserved_port() -> Iterator[int]:
    """Yield a free TCP port that no other caller, in any process, gets until the block ends."""
    # Not the global generator: a seeded run must neither collide with its twin nor be disturbed.
    for port in random.SystemRandom().sample(PORTS, 100):
        # Holding the UDP port of the same number is a lock that dies with this process.
        with socket.socket(type=socket.SOCK_DGRAM) as lock:
            try:
                lock.bind((HOST, port))
                socket.create_server((HOST, port)).close()
            except OSError:
                continue
            yield port
            return
    raise RuntimeError(f"found no free port from {PORTS.start} to {PORTS.stop}")


def listening(port: int) -> bool:
    with socket.socket() as client:
        client.settimeout(1)
        return client.connect_ex((HOST, port)) == 0
