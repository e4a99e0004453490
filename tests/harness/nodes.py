"""pytest-celery's nodes, with a local process where it expects a Docker container."""

import signal as signals

from pytest_celery import CeleryTestBroker, CeleryTestContainer, CeleryTestNode, CeleryTestWorker

from devtools.process import Process
from devtools.server import START_TIMEOUT, Server
from devtools.waiting import wait_for


class ProcessContainer(CeleryTestContainer):
    """The part of Docker's container interface that nodes call."""

    def __init__(self, process: Process, ready_log: str = "") -> None:
        self.process = process
        self.ready_log = ready_log

    @property
    def name(self) -> str:
        return self.process.name

    @property
    def id(self) -> str:
        return str(self.process.pid)

    @property
    def status(self) -> str:
        return "running" if self.process.running else "exited"

    def ready(self) -> bool:
        self.process.wait_until(
            lambda: self.ready_log in self.process.logs(since_start=True),
            START_TIMEOUT,
            f"logging {self.ready_log!r}",
        )
        return True

    def logs(self) -> str:
        return self.process.logs()

    def kill(self, signal: str | int = "SIGKILL") -> None:
        number = signals.Signals[signal] if isinstance(signal, str) else signal
        if number == signals.SIGKILL:
            self.process.kill()
        else:
            self.process.send_signal(number)

    def restart(self, timeout: float) -> None:
        self.process.stop(timeout)
        self.process.start()
        self.ready()

    def reload(self) -> None:
        """Nothing about a process is cached."""

    def teardown(self) -> None:
        self.process.kill()


class ServerContainer(ProcessContainer):
    def __init__(self, server: Server, url: str) -> None:
        super().__init__(server.process)
        self.server = server
        self.url = url

    @property
    def celeryconfig(self) -> dict:
        return {"url": self.url, "host_url": self.url}

    def ready(self) -> bool:
        return self.server.running and self.server.ready()

    def restart(self, timeout: float) -> None:
        self.server.restart()


class LocalNode(CeleryTestNode):
    """Replaces pytest-celery's waits, which look only twice a second and print as they go."""

    @property
    def process(self) -> Process:
        return self.container.process

    def restart(self, reload_container: bool = True, force: bool = False) -> None:
        # The base class would also make its app the current one, for every later test.
        self.container.restart(timeout=15)

    def wait_for_log(self, log: str, message: str = "", timeout: float = 30) -> None:
        self.process.wait_until(lambda: log in self.logs(), timeout, message or f"logging {log!r}")

    def assert_log_exists(self, log: str, message: str = "", timeout: float = 30) -> None:
        try:
            self.wait_for_log(log, message, timeout)
        except (RuntimeError, TimeoutError) as error:
            raise AssertionError(f"{self.name()}: {error}") from None

    def assert_log_does_not_exist(self, log: str, message: str = "", timeout: float = 0) -> None:
        try:
            wait_for(lambda: log in self.logs(), timeout)
        except TimeoutError:
            return
        raise AssertionError(message or f"{self.name()} logged {log!r}")


class BeatNode(LocalNode):
    """A `celery beat`. pytest-celery has no class for one."""


class BrokerNode(LocalNode, CeleryTestBroker):
    pass


class WorkerNode(LocalNode, CeleryTestWorker):
    @property
    def worker_name(self) -> str:
        return self.name()

    def hostname(self) -> str:
        return f"{self.worker_name}@localhost"

    @property
    def worker_queue(self) -> str:
        return self.app.conf.task_default_queue
