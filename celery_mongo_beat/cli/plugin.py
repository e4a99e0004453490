"""The `celery mongo-beat` entry point. Every `celery` command imports it, so it loads little.

That import is also what hooks workers, with no set-up beyond `beat_scheduler`.
"""

import os
import re
from typing import Any

import click
from celery import signals
from celery.app import utils


class _LazyGroup(click.Group):
    """Stands in for the real group until `mongo-beat` is the command that was asked for."""

    def make_context(
        self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any
    ) -> click.Context:
        from celery_mongo_beat.cli.main import commands

        return commands.make_context(info_name, args, parent, **extra)


def _hook_worker(instance: Any, options: dict[str, Any], **_: Any) -> None:
    conf = instance.app.conf
    scheduler = options.get("scheduler") or conf.beat_scheduler
    name = getattr(scheduler, "__module__", None) or str(scheduler)
    ours = name == "mongo" or name.startswith("celery_mongo_beat")
    # `celery beat -S mongo` and subclasses leave no trace in the worker but the URL.
    if ours or conf.get("mongo_beat_url") or "MONGO_BEAT_URL" in os.environ:
        from celery_mongo_beat.worker.hook import on_worker_start

        on_worker_start(instance=instance, options=options)


# `celery report` and `inspect conf` mask only the settings that this pattern names.
utils.HIDDEN_SETTINGS = re.compile(f"{utils.HIDDEN_SETTINGS.pattern}|MONGO_BEAT_URL", re.IGNORECASE)

mongo_beat = _LazyGroup("mongo-beat", help="Manage the schedules in MongoDB.")
signals.celeryd_init.connect(_hook_worker)
