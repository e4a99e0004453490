"""A loopback TCP proxy that fails as networks do: silently, or between a write and its reply."""

import select
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

from devtools.ports import HOST, reserved_port
from devtools.server import Server, Service

POLL_INTERVAL = 0.05


@dataclass
class _LostReply:
    request: bytes
    hang: bool
    dropped: threading.Event = field(default_factory=threading.Event)


class Proxy(Service):
    """Clients that use `url` reach `server` through it."""

    def __init__(self, server: Server) -> None:
        super().__init__()
        self.server = server
        self.port = self._cleanup.enter_context(reserved_port())
        self.address = f"{HOST}:{self.port}"
        self._black_hole = False
        self._closed = threading.Event()
        self._to_lose: list[_LostReply] = []
        self._lock = threading.Lock()

    @property
    def url(self) -> str:
        return self.reroute(self.server.url)

    def reroute(self, url: str) -> str:
        """Another of the server's URLs, through the proxy."""
        return url.replace(self.server.address, self.address)

    def start(self) -> Self:
        listener = self._cleanup.enter_context(socket.create_server((HOST, self.port)))
        accepting = threading.Thread(target=self._accept, args=[listener], daemon=True)
        accepting.start()
        self._cleanup.callback(accepting.join)
        self._cleanup.callback(self._closed.set)
        return self

    def black_hole(self) -> None:
        """Keep connections open and accept new ones, but pass nothing in either direction."""
        self._black_hole = True

    def restore(self) -> None:
        """Pass data again. A connection that lost some stays silent: only a timeout frees it."""
        self._black_hole = False

    def drop_reply(self, request: bytes, *, hang: bool = False) -> threading.Event:
        """Forward the next request that contains these bytes, and lose the server's reply.

        Its connection is then closed or, with `hang`, left silent. The event tells that it was.
        """
        lost = _LostReply(request, hang)
        with self._lock:
            self._to_lose.append(lost)
        return lost.dropped

    def _accept(self, listener: socket.socket) -> None:
        while not self._closed.is_set():
            if _readable(listener):
                client, _ = listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            with socket.create_connection((HOST, self.server.port)) as upstream:
                for end in (client, upstream):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                stay_silent = self._relay(client, upstream)
            while stay_silent and not self._closed.is_set():
                if _readable(client) and not client.recv(65536):
                    return

    def _relay(self, client: socket.socket, upstream: socket.socket) -> bool:
        """Pass data until the connection ends or fails. True if the client must not be told."""
        lost: _LostReply | None = None
        request = b""  # all that the client sent since the last reply: a match may span reads
        while not self._closed.is_set():
            for source in _readable(client, upstream):
                data = source.recv(65536)
                if self._black_hole or not data:
                    return self._black_hole
                if source is client:
                    request = request[-65536:] + data
                    lost = lost or self._take_match(request)
                    upstream.sendall(data)
                elif lost:
                    lost.dropped.set()
                    return lost.hang
                else:
                    request = b""
                    client.sendall(data)
        return False

    def _take_match(self, request: bytes) -> _LostReply | None:
        with self._lock:
            for index, lost in enumerate(self._to_lose):
                if lost.request in request:
                    return self._to_lose.pop(index)
        return None


def _readable(*sockets: socket.socket) -> list[socket.socket]:
    return select.select(sockets, [], [], POLL_INTERVAL)[0]
