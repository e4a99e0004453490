"""The demo's command."""

import argparse
import io
import signal
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from examples.demo import scenes
from examples.demo.stage import Stage

INTERRUPTED = 128 + signal.SIGINT


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m examples.demo")
    parser.add_argument("--stay", action="store_true", help="keep everything up until Ctrl-C")
    stay = parser.parse_args().stay
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # Under tox it is a pipe.
    _handle_interrupts(signal.default_int_handler)
    with ExitStack() as cleanup:
        try:
            play(cleanup, stay)
            code = 0
        except KeyboardInterrupt:
            code = INTERRUPTED
        except (scenes.DemoError, TimeoutError, RuntimeError) as error:
            print(f"\nThe demo failed: {error}", *getattr(error, "__notes__", ()), file=sys.stderr)
            code = 1
        # tox passes a Ctrl-C on, and that second signal must not cut the clean-up short.
        _handle_interrupts(signal.SIG_IGN)
    print("\nStopped every process and deleted the data.")
    return code


def play(cleanup: ExitStack, stay: bool) -> None:
    print("Starting a throwaway MongoDB and Redis. Times are in UTC.")
    stage = Stage(cleanup)
    for scene in (scenes.start, scenes.show_runs, scenes.show_retry, scenes.show_kill):
        scene(stage)
    if not stay:
        print("\nTo keep it running and look around the dashboard: make demo STAY=1")
        return
    with suppress(KeyboardInterrupt):
        print(f"\nThe logs are in {stage.logs}. In another terminal, try:\n")
        command = Path(sys.executable).with_name("celery-mongo-beat")
        print(f"   {command} --url {stage.mongod.url} list")
        print("\nStill running. Ctrl-C stops it.")
        signal.pause()


def _handle_interrupts(handler: Any) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


if __name__ == "__main__":
    sys.exit(main())
