"""The first page: every app's health, what needs attention, and the day ahead."""

from typing import NamedTuple

from starlette.responses import Response

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.health import GRACE, Health, check_health
from celery_mongo_beat.model.info import ScheduleInfo, info_of
from celery_mongo_beat.model.stored import Filter
from celery_mongo_beat.store.overview import Overview
from celery_mongo_beat.web.chart import chart_of
from celery_mongo_beat.web.forecast import forecast
from celery_mongo_beat.web.visit import Visit

_SHOWN = 4  # of each kind of trouble, for each app


class Trouble(NamedTuple):
    kind: str  # error, failing or overdue
    schedule: ScheduleInfo
    cause: str | None = None


def show(visit: Visit) -> Response:
    clients = [visit.cluster.schedules(app) for app in visit.cluster.apps()]
    if not clients:
        return visit.page("welcome")
    apps = [check_health(client) for client in clients]
    store = clients[0].store
    now = store.clock.now()
    return visit.page(
        "overview",
        now=now,
        apps=apps,
        troubles=[each for pair in zip(clients, apps, strict=True) for each in _troubles(*pair)],
        chart=chart_of(forecast(Overview(store.connection), now)),
    )


def _troubles(schedules: Schedules, health: Health) -> list[Trouble]:
    found: list[Trouble] = []
    if health.errors:
        found += [Trouble("error", e, e.error) for e in schedules.list(state="error", limit=_SHOWN)]
    if health.failing:
        for each in schedules.list(failing=True, limit=_SHOWN):
            # Only its latest runs: a search by state could read a long history.
            errors = (run.error for run in schedules.history(each.name, limit=5) if run.error)
            found.append(Trouble("failing", each, next(errors, None)))
    if health.overdue:
        store = schedules.store
        names = Overview(store.connection).some_due(health.checked_at - GRACE, _SHOWN)
        page = store.schedules.page(Filter(names=tuple(names)), None, _SHOWN)
        found += [Trouble("overdue", info_of(*each)) for each in page]
    once: dict[str, Trouble] = {}
    for trouble in found:
        once.setdefault(trouble.schedule.name, trouble)
    return list(once.values())
