"""The command group, for `celery-mongo-beat` and for `celery mongo-beat`."""

import io
import os
import sys
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from celery_mongo_beat.cli.exits import reported
from celery_mongo_beat.cli.target import target_options
from celery_mongo_beat.errors import show, suggestion

# Each is `command` in the module of its name, which is imported only when it is asked for.
SECTIONS = {
    "Look": ("list", "show", "next", "history", "health", "dashboard"),
    "Change": ("add", "update", "remove", "calendar"),
    "Operate": ("pause", "resume", "run", "backfill", "reset"),
    "Files": ("validate", "sync", "export", "schema"),
    "Move in": ("convert", "import"),
}
NAMES = [name for names in SECTIONS.values() for name in names]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return NAMES

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in NAMES:
            found: click.Command = import_module(f"{__package__}.commands.{cmd_name}").command
            return found
        if not ctx.resilient_parsing and not cmd_name.startswith("-"):
            named = f" {show(cmd_name)}" if "://" not in cmd_name else " (a URL goes after --url)"
            ctx.fail(f"no such command{named}{suggestion(cmd_name, NAMES)}")
        return None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            found = {name: self.get_command(ctx, name) for name in names}
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:9}", c.get_short_help_str(80)) for name, c in found.items() if c]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Under `celery`, a project's own CELERY_MONGO_BEAT_URL would be taken for --url.
        ctx.auto_envvar_prefix = None
        if args[:1] == ["-A"]:
            ctx.fail("to load an app's code, run `celery -A proj mongo-beat COMMAND`")
        with reported():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # A name may not fit the locale.
        with reported():
            return super().invoke(ctx)


@click.group(
    "mongo-beat",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="Exit codes: 0 done, 1 a check failed, 2 bad input, 3 not found, 4 conflict, "
    "5 MongoDB failed, 6 a system error.",
)
@target_options(hidden=())
@click.version_option(package_name="celery-mongo-beat", message="%(package)s %(version)s")
def commands() -> None:
    """Manage Celery Beat schedules in MongoDB.

    `celery -A proj mongo-beat COMMAND` uses one app's settings and code. `celery-mongo-beat
    COMMAND` needs only a URL, and sees every app in the database.
    """


def main() -> None:
    try:
        commands(prog_name="celery-mongo-beat")
    except SystemExit as leaving:
        if not isinstance(leaving.code, int):
            raise
        # A normal exit waits half a second for pymongo's sleeping threads, which is longer than
        # most commands take. No app's code is loaded here, so no exit handler of theirs is lost.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        os._exit(leaving.code)
