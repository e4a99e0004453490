"""A status line for long work, on standard error and only on a terminal."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click

_REDRAW_SECONDS = 0.5
_CLEAR_LINE = "\r\x1b[K"


@contextmanager
def progress(doing: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function to tell how much is done, and of how much. Quick work shows nothing."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    began, ended, share = time.monotonic(), threading.Event(), ""

    def step(done: int, total: int) -> None:
        nonlocal share
        share = f" {done:,} of {total:,}" if total else ""

    def draw() -> None:
        while not ended.wait(_REDRAW_SECONDS):
            line = f"{doing}{share} ({time.monotonic() - began:.0f}s)"
            click.echo(_CLEAR_LINE + line, err=True, nl=False)

    # On its own thread, since much of the work is one long call.
    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield step
    finally:
        ended.set()
        drawer.join()
        click.echo(_CLEAR_LINE, err=True, nl=False)
