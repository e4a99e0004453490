"""MongoDB. The only package that imports pymongo."""

from celery_mongo_beat.settings import Settings
from celery_mongo_beat.store.apps import Apps, Calendars
from celery_mongo_beat.store.beats import Beats, Deployments
from celery_mongo_beat.store.clock import Clock, ServerClock
from celery_mongo_beat.store.connection import Connection
from celery_mongo_beat.store.endings import Endings
from celery_mongo_beat.store.indexes import ensure_indexes
from celery_mongo_beat.store.leases import Leases
from celery_mongo_beat.store.locks import Locks
from celery_mongo_beat.store.runs import Runs
from celery_mongo_beat.store.schedules import ScheduleStore


class Store:
    """One app's view of the database. Making one does no I/O."""

    def __init__(self, settings: Settings, clock: Clock | None = None) -> None:
        self.settings = settings
        self.connection = connection = Connection(settings)
        self.clock = clock or ServerClock(connection)
        self.runs = Runs(connection)
        self.schedules = ScheduleStore(connection, self.runs)
        self.leases = Leases(connection)
        self.endings = Endings(connection)
        self.calendars = Calendars(connection)
        self.apps = Apps(connection)
        self.beats = Beats(connection)
        self.deployments = Deployments(connection)
        self.locks = Locks(connection)

    def prepare(self, *, again: bool = False) -> None:
        """Make the indexes, once per process. Reading never needs this, nor the right to write."""
        ensure_indexes(self.connection, again=again)
