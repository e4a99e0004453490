"""Exit codes, and errors as messages instead of tracebacks."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from typing import NoReturn

import click

from celery_mongo_beat.cli.output import note
from celery_mongo_beat.errors import ConflictError, MongoBeatError, NotFoundError, StoreError


class Exit(IntEnum):
    CHECK_FAILED = 1
    BAD_INPUT = 2  # also click's code for a wrong option
    NOT_FOUND = 3
    CONFLICT = 4
    STORE_FAILED = 5
    SYSTEM_FAILED = 6
    # As a shell reports death by SIGINT and SIGPIPE.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


_CODES = {
    NotFoundError: Exit.NOT_FOUND,
    ConflictError: Exit.CONFLICT,
    StoreError: Exit.STORE_FAILED,
}
# A long value is quoted with "..." for its middle, which may have taken the "@" with it.
_PASSWORD = re.compile(r"(://[^:\s]*:)\S*(?=@|\.\.\.)|(password=)[^&\s']+", re.I)


def leave(code: Exit) -> NoReturn:
    raise click.exceptions.Exit(int(code))


@contextmanager
def reported() -> Iterator[None]:
    try:
        yield
    except MongoBeatError as error:
        first, *rest = _without_passwords(str(error)).split("\n")
        note(*(["Errors:", *(f"  {e}" for e in [first, *rest])] if rest else [f"Error: {first}"]))
        leave(next((c for kind, c in _CODES.items() if isinstance(error, kind)), Exit.BAD_INPUT))
    except click.ClickException as error:
        # click quotes a misplaced argument, which may be a URL.
        vars(error)["message"] = _without_passwords(error.message)
        raise
    except BrokenPipeError:
        # Python flushes once more as it exits, and would complain then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        leave(Exit.PIPE_CLOSED)
    except OSError as error:  # such as a full disk under `export > FILE`
        note(f"Error: {_without_passwords(str(error))}")
        leave(Exit.SYSTEM_FAILED)
    except (KeyboardInterrupt, click.Abort):
        note("", "Interrupted.")
        leave(Exit.INTERRUPTED)


def _without_passwords(message: str) -> str:
    return _PASSWORD.sub(r"\1\2**", message)
