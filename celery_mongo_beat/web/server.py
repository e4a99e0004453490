"""The dashboard on a server of its own."""

import logging
import secrets
import socket
from contextlib import suppress

import uvicorn
from celery import Celery

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.cluster import Cluster
from celery_mongo_beat.errors import SettingsError
from celery_mongo_beat.web.app import dashboard
from celery_mongo_beat.web.visit import logger


def serve(
    cluster: Cluster | Schedules | Celery | str,
    *,
    host: str = "127.0.0.1",
    port: int = 8765,
    token: str | None = None,
    read_only: bool = False,
) -> None:
    """Print the address, and serve until interrupted. Port 0 takes any free one.

    Without `token`, one is generated and printed as part of the address.
    """
    generated = secrets.token_urlsafe(24) if token is None else None
    app = dashboard(cluster, token=generated or token, read_only=read_only)
    if not logger.hasHandlers():
        logging.basicConfig(format="[%(asctime)s: %(levelname)s] %(message)s")
    if logger.level == logging.NOTSET:
        logger.setLevel(logging.INFO)
    with _listen(host, port) as listener:
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        # Browsers keep the fragment to themselves: it reaches no log, proxy or Referer.
        print(f"Dashboard: {address}{f'#token={generated}' if generated else ''}", flush=True)
        config = uvicorn.Config(
            app, log_config=None, log_level="warning", access_log=False, ws="none"
        )
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise SettingsError(f"the dashboard cannot listen on {host}:{port}: {cause}") from None
    # asyncio sets this only on sockets of its own making. Without it a page waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
