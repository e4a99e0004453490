"""A child process that can be stopped, killed and frozen, and never outlives its parent."""

import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from devtools.waiting import wait_for

# Joins the child's process group and kills it when our end of its pipe closes, as happens however
# we die. Linux's parent-death signal would miss grandchildren, and fires when a *thread* ends.
WATCHDOG = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]


class Process:
    """A command in a process group of its own. Its output is appended to the file `log`.

    `env` is laid over our own environment; a value of None removes the variable.
    """

    def __init__(
        self,
        argv: Sequence[str | Path],
        log: Path,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str | None] | None = None,
    ) -> None:
        self.argv = [str(arg) for arg in argv]
        self.log = log
        self.name = log.stem
        self.cwd = cwd
        self.env = dict(env or {})
        self._child: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._log_start = 0

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exc_info: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._started.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def returncode(self) -> int | None:
        return self._started.poll()

    def start(self) -> Self:
        """Start the command, or start it again after it has ended."""
        if self.running:
            raise RuntimeError(f"{self.name} is already running")
        self.kill()  # whatever an earlier run left in its group
        env = {key: value for key, value in {**os.environ, **self.env}.items() if value is not None}
        with self.log.open("ab") as log:
            self._log_start = log.tell()
            self._child = subprocess.Popen(
                self.argv,
                cwd=self.cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                process_group=0,
            )
            self._watchdog = subprocess.Popen(
                WATCHDOG, stdin=subprocess.PIPE, stdout=log, stderr=log, process_group=self.pid
            )
        return self

    def stop(self, timeout: float = 15) -> None:
        """Send SIGTERM to the child alone, as a supervisor does; kill what is left afterwards."""
        if self.running:
            self.send_signal(signal.SIGTERM)
            self.thaw()
            with suppress(subprocess.TimeoutExpired):
                self.wait(timeout)
        self.kill()

    def kill(self) -> None:
        """Send SIGKILL to the whole group."""
        if self._watchdog:
            self._signal_group(signal.SIGKILL)
            self._started.wait()
            self._watchdog.communicate()
            self._watchdog = None

    def freeze(self) -> None:
        self._signal_group(signal.SIGSTOP)
        if self._watchdog:
            self._watchdog.send_signal(signal.SIGCONT)

    def thaw(self) -> None:
        self._signal_group(signal.SIGCONT)

    def send_signal(self, number: int) -> None:
        self._started.send_signal(number)

    def wait(self, timeout: float = 30) -> int:
        """Wait for the child to end, and return its exit code."""
        return self._started.wait(timeout)

    def wait_until(self, condition: Callable[[], object], timeout: float, what: str) -> None:
        """Like `wait_for`, but gives up at once if the child ends, and quotes its log."""

        def done() -> bool:
            alive = self.running  # read first: its last act may be what meets the condition
            if condition():
                return True
            if not alive:
                raise RuntimeError(f"{self.name} ended with code {self.returncode} before {what}")
            return False

        try:
            wait_for(done, timeout, what)
        except (RuntimeError, TimeoutError) as error:
            error.add_note(f"The end of {self.log}:\n{self.logs()[-4000:]}")
            raise

    def logs(self, *, since_start: bool = False) -> str:
        """The output of every run so far, or only that of the latest."""
        data = self.log.read_bytes() if self.log.exists() else b""
        return data[self._log_start if since_start else 0 :].decode(errors="replace")

    @property
    def _started(self) -> subprocess.Popen[bytes]:
        if self._child is None:
            raise RuntimeError(f"{self.name} was never started")
        return self._child

    def _signal_group(self, number: int) -> None:
        # The watchdog keeps the group's id taken until we reap it, so the id is still ours.
        if self._watchdog:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, number)
