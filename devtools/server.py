"""What every throwaway server shares: a port, a temporary folder and a life cycle."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from devtools.ports import HOST, listening, reserved_port
from devtools.process import Process

START_TIMEOUT = 90


class Service(ABC):
    """Starts on entering a `with` block, and leaves nothing behind on leaving it."""

    def __init__(self) -> None:
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exc_info: object) -> None:
        self.close()

    @abstractmethod
    def start(self) -> Self:
        """Return once clients can use it."""

    def close(self) -> None:
        """End it for good, and give up its ports and data."""
        self._cleanup.close()


class Server(Service):
    """One server process. After `stop` or `kill`, `start` brings back the same port and data."""

    process: Process

    def __init__(self) -> None:
        super().__init__()
        self.port = self._reserve_port()
        self.address = f"{HOST}:{self.port}"
        folder = tempfile.TemporaryDirectory(
            prefix=f"{type(self).__name__.lower()}-", ignore_cleanup_errors=True
        )
        self.folder = Path(self._cleanup.enter_context(folder))

    @property
    @abstractmethod
    def url(self) -> str: ...

    @property
    def running(self) -> bool:
        return self.process.running

    def ready(self) -> bool:
        return listening(self.port)

    def start(self) -> Self:
        self.process.start()
        self.process.wait_until(self.ready, START_TIMEOUT, f"accepting clients on {self.address}")
        return self

    def stop(self) -> None:
        self.process.stop()

    def kill(self) -> None:
        self.process.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def freeze(self) -> None:
        self.process.freeze()

    def thaw(self) -> None:
        self.process.thaw()

    def logs(self) -> str:
        return self.process.logs()

    def _reserve_port(self) -> int:
        return self._cleanup.enter_context(reserved_port())

    def _process(
        self, argv: Sequence[str | Path], env: Mapping[str, str | None] | None = None
    ) -> Process:
        log = self.folder / f"{Path(argv[0]).name}.log"
        process = Process(argv, log, cwd=self.folder, env=env)
        self._cleanup.callback(process.kill)  # the data is about to go: no need to save it
        return process
