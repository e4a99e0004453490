"""Imported by pool processes that are spawned, not forked, and so inherit no guard."""

from typing import Any

from celery import current_app, signals

from celery_mongo_beat.worker.hook import guard, is_guarded


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def _guard_this_process(**_: Any) -> None:
    app = current_app._get_current_object()
    if __name__ in app.conf.include and not is_guarded(app):
        guard(app)
        for task in app.tasks.values():
            task.__trace__ = task.__trace__  # Setting it is what wraps it.
