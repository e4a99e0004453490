"""Completes schedules that a client wrote before any beat had recorded the app's defaults."""

from celery_mongo_beat.model import codec, edits
from celery_mongo_beat.model.edits import Edit
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.routing import Defaults, outside
from celery_mongo_beat.store import Store


def adopt_provisional(store: Store, defaults: Defaults) -> None:
    """Give them the app's zone, where they name none, and their queue."""
    settings = store.settings

    def adopted(old: Schedule) -> Edit | None:
        if not old.provisional:
            return None
        rules = {"timezone": defaults.timezone} | codec.decode(
            old.definition.rules, keep_unknown=True
        )
        definition = old.definition._replace(rules=codec.encode(dict(sorted(rules.items()))))
        new = old._replace(definition=definition, provisional=False)
        try:
            queue = defaults.queue_for(definition.task, codec.decode(definition.payload))
        except ValueError:  # Sending it will put it in state `error`, with the cause.
            queue = defaults.queue
        new = new._replace(queue=defaults.queue if outside(queue, settings.queues) else queue)
        if not old.run_count and new.rules.timezone != old.rules.timezone:
            # Its first slot was worked out in UTC, and is not owed.
            return Edit(edits.started(new, old.created_at, settings.misfire_threshold))
        return edits.revised(old, new, now, settings.misfire_threshold)

    while found := store.schedules.provisional():
        now = store.clock.now()
        if not store.schedules.modify(found, adopted, now):
            return
