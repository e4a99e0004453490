"""A RabbitMQ node that shares nothing with any other on the machine."""

import os
from typing import Self

from devtools import programs
from devtools.ports import HOST, listening
from devtools.server import START_TIMEOUT, Server

ERLANG_FLAGS = (
    f"-kernel inet_dist_use_interface {{{HOST.replace('.', ',')}}} "
    # Idle schedulers spin by default, which takes a small machine's cores from what is tested.
    "+sbwt none +sbwtdcpu none +sbwtdio none"
)


class RabbitMQ(Server):
    """Keeps durable queues and persistent messages over `stop`."""

    def __init__(self) -> None:
        # Never the one on PATH: distributions wrap it in a script that runs the system's node.
        tools = programs.install("rabbitmq-server") / "bin"
        super().__init__()
        self._epmd_port = self._reserve_port()
        (self.folder / "rabbitmq.conf").write_text(f"listeners.tcp.1 = {self.address}\n")
        env = {name: None for name in os.environ if name.startswith(("RABBITMQ_", "ERL_"))} | {
            "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.folder),  # for Erlang's cookie
            "ERL_AFLAGS": ERLANG_FLAGS,
            "ERL_EPMD_ADDRESS": HOST,
            "ERL_EPMD_PORT": str(self._epmd_port),
            "RABBITMQ_NODENAME": f"rabbit{self.port}@localhost",
            "RABBITMQ_DIST_PORT": str(self._reserve_port()),
            "RABBITMQ_CONFIG_FILE": str(self.folder / "rabbitmq.conf"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(self.folder / "enabled_plugins"),
            "RABBITMQ_MNESIA_BASE": str(self.folder / "data"),
            "RABBITMQ_LOG_BASE": str(self.folder),
            "RABBITMQ_LOGS": "-",
            # Makes the start script give way to the server, which then gets our signals itself.
            "RUNNING_UNDER_SYSTEMD": "true",
        }
        # Erlang would start its port mapper as a daemon that outlives us, unless one is running.
        self._epmd = self._process([tools / "epmd"], env)
        self.process = self._process([tools / "rabbitmq-server"], env)

    @property
    def url(self) -> str:
        return f"amqp://guest:guest@{self.address}//"

    def start(self) -> Self:
        if not self._epmd.running:
            self._epmd.start()
            self._epmd.wait_until(lambda: listening(self._epmd_port), START_TIMEOUT, "listening")
        return super().start()

    def ready(self) -> bool:
        return "Server startup complete" in self.process.logs(since_start=True)
