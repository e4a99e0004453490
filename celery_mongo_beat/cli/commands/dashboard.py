"""`dashboard`: serve the web pages."""

import click

from celery_mongo_beat.cli.target import current_target, hidden_target_options
from celery_mongo_beat.errors import SettingsError


@click.command("dashboard")
@click.option("--host", metavar="HOST", default="127.0.0.1", help="Default: 127.0.0.1.")
@click.option(
    "--port", metavar="PORT", type=click.IntRange(0, 65535), default=8765, help="Default: 8765."
)
@click.option(
    "--token",
    metavar="TOKEN",
    envvar="MONGO_BEAT_TOKEN",
    help="What visitors must know. Default: $MONGO_BEAT_TOKEN, or a new one, which is printed.",
)
@click.option("--read-only", is_flag=True, help="Allow no change.")
@hidden_target_options
def command(host: str, port: int, token: str | None, read_only: bool) -> None:
    """Serve the dashboard, for every app in the database."""
    target = current_target()
    if target.app is not None:
        raise click.UsageError("the dashboard shows every app, so --app cannot narrow it")
    target.load_tasks()
    try:
        from celery_mongo_beat.web import serve
    except ModuleNotFoundError as error:  # It names the extra to install.
        raise SettingsError(str(error)) from None
    serve(target.cluster, host=host, port=port, token=token, read_only=read_only)
