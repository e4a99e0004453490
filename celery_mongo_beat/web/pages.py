"""The pages that only read: an app's schedules, one schedule, and runs."""

from typing import Any

from starlette.responses import Response

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.health import GRACE
from celery_mongo_beat.model import lookahead
from celery_mongo_beat.model.info import ScheduleInfo, info_of
from celery_mongo_beat.model.keys import NAME, choice
from celery_mongo_beat.model.rules import Link
from celery_mongo_beat.model.schedule import STATES, Schedule
from celery_mongo_beat.model.stored import Filter
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.store.overview import Overview
from celery_mongo_beat.web.visit import Visit

PAGE = 50

_SCHEDULE_HISTORY = 20
_UPCOMING = 6
_PARENTS = 20
_VIEWS = (*STATES, "failing", "overdue")
_LIST_KEYS = {
    "state": choice(*_VIEWS),
    **dict.fromkeys(("search", "group", "queue", "after"), NAME),
}


def schedule_list(visit: Visit) -> Response:
    store = visit.schedules.store
    now = store.clock.now()
    asked = {
        key: read_key(key, kind.read, value)
        for key, kind in _LIST_KEYS.items()
        if (value := visit.asked(key)) and value.strip()
    }
    after, view = asked.pop("after", None), asked.get("state")
    overview, search = Overview(store.connection), asked.get("search", "").strip() or None
    which = Filter(
        names=overview.few_matches(search) if search else None,
        state=view if view in STATES else None,
        failing=view == "failing",
        due_before=now - GRACE if view == "overdue" else None,
        search=search,
        group=asked.get("group"),
        queue=asked.get("queue"),
    )
    found = [info_of(*each) for each in store.schedules.page(which, after, PAGE + 1)]
    return visit.page(
        "schedules",
        now=now,
        app=visit.schedules.app_name,
        asked=asked,
        views=_VIEWS,
        queues=overview.queues(),
        rows=found[:PAGE],
        more=len(found) > PAGE,
        after=after,
        grace=GRACE,
    )


def schedule(visit: Visit) -> Response:
    schedules = visit.schedules
    info = schedules.get(visit.name)
    now = schedules.store.clock.now()
    stored = schedules.store.schedules.read([info.name]).get(info.name)
    sound = stored if isinstance(stored, Schedule) and info.definition else None
    return visit.page(
        "schedule",
        now=now,
        app=info.app,
        s=info,
        sound=sound,
        upcoming=lookahead.upcoming(sound, now, _UPCOMING) if sound else [],
        parents=_parents(schedules, info),
        grace=GRACE,
        **_history(visit, info.name, _SCHEDULE_HISTORY),
    )


def runs(visit: Visit) -> Response:
    schedules = visit.schedules
    now = schedules.store.clock.now()
    return visit.page("runs", now=now, app=schedules.app_name, **_history(visit, None, PAGE))


def _history(visit: Visit, name: str | None, size: int) -> dict[str, Any]:
    state, before = visit.asked("state"), visit.asked("before")
    found = visit.schedules.history(name, state=state, before=before, limit=size + 1)
    return {"runs": found[:size], "more": len(found) > size}


def _parents(schedules: Schedules, child: ScheduleInfo) -> list[tuple[str, Link]]:
    """Each schedule that runs this one, with its link to it."""
    found = schedules.store.schedules.page(Filter(parent_of=(child.name,)), None, _PARENTS)
    parents = [each for each, _ in found if isinstance(each, Schedule)]
    return [(p.name, link) for p in parents for link in p.rules.then if link.child == child.name]
