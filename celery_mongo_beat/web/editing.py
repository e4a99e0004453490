"""Creating and editing a schedule, with a preview of its next times."""

from typing import Any

from starlette.responses import Response

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.errors import ConflictError, ValidationError
from celery_mongo_beat.model import lookahead
from celery_mongo_beat.model.info import info_of
from celery_mongo_beat.model.keys import Keys
from celery_mongo_beat.model.schedule import Schedule
from celery_mongo_beat.model.schedule_keys import SCHEDULE_KEYS
from celery_mongo_beat.model.stored import Outcomes
from celery_mongo_beat.sync import api
from celery_mongo_beat.sync.declarations import Declarations
from celery_mongo_beat.sync.planner import Planner
from celery_mongo_beat.web import form
from celery_mongo_beat.web.actions import editable
from celery_mongo_beat.web.visit import Visit

_PREVIEWED = 6
_UNNAMED = "(new schedule)"


def new(visit: Visit) -> Response:
    schedules = visit.schedules
    if visit.request.method != "POST":
        return _form_page(visit, form.texts_of({"cron": ""}))
    texts = form.posted(visit.form)
    previewing = "preview" in visit.form
    name = texts["name"].strip() or (_UNNAMED if previewing else "")
    try:
        keys = form.keys_of(texts)
        if previewing:  # The times should show before the rest is filled in.
            keys.setdefault("task", _UNNAMED)
            return _form_page(visit, texts, preview=_preview(schedules, name, keys, replace=False))
        if not name:
            return _form_page(visit, texts, problems={"name": ["is required"]})
        schedules.add_many({name: keys})
    except ValidationError as error:
        return _form_page(visit, texts, problems=form.by_field(error, name))
    except ConflictError:
        return _form_page(visit, texts, problems={"name": ["is taken by another schedule"]})
    visit.log("created", name)
    return visit.redirect("schedule", name=name, done="created")


def edit(visit: Visit) -> Response:
    schedules, info = visit.schedules, editable(visit)
    stored = _sound(schedules, info.name)
    before = texts = form.texts_of(info.definition)
    posted = visit.request.method == "POST"
    if posted:  # Against what the form first showed, so that another person's edit lasts.
        before, texts = form.posted(visit.form, "was_"), form.posted(visit.form)
    try:
        changes = form.changes(before, texts)
        if not posted or "preview" in visit.form:
            keys = api.updated_keys(stored.definition, changes)
            preview = _preview(schedules, info.name, keys, replace=True)
            return _form_page(visit, texts, before, preview=preview)
        if changes:
            schedules.update(info.name, **changes)
            visit.log(f"edited ({', '.join(changes)})")
    except ValidationError as error:
        return _form_page(visit, texts, before, problems=form.by_field(error, info.name))
    return visit.redirect("schedule", name=info.name, done="saved")


def _preview(schedules: Schedules, name: str, keys: Keys, *, replace: bool) -> dict[str, Any]:
    """Plans the write that saving would make, and leaves it unapplied."""
    defaults = schedules.defaults()
    declared = Declarations({name: api.declare(name, keys, defaults.timezone)})
    plan = Planner(schedules.store, defaults, declared, replace=replace).plan()
    if plan.conflicts:
        raise ConflictError(str(plan.conflicts[0]))
    planned = next((each.new for each in plan.changes if each.new), None) or _sound(schedules, name)
    now = schedules.store.clock.now()
    times = lookahead.upcoming(planned, now, _PREVIEWED)
    return {"s": info_of(planned, Outcomes()), "times": times, "now": now}


def _sound(schedules: Schedules, name: str) -> Schedule:
    stored = schedules.store.schedules.read([name]).get(name)
    if not isinstance(stored, Schedule) or not info_of(stored, Outcomes()).definition:
        raise ConflictError(
            f"{name!r} cannot be read, and so not edited; delete it and add it anew"
        )
    return stored


def _form_page(
    visit: Visit,
    texts: form.Texts,
    before: form.Texts | None = None,
    *,
    problems: dict[str, list[str]] | None = None,
    preview: dict[str, Any] | None = None,
) -> Response:
    saving = visit.request.method == "POST" and "preview" not in visit.form
    return visit.page(
        "form",
        400 if saving else 200,
        app=visit.schedules.app_name,
        texts=texts,
        before=before,
        problems=problems or {},
        saving=saving,
        preview=preview,
        defaults=visit.schedules.defaults(),
        other_keys={key: SCHEDULE_KEYS[key].help for key in form.OTHER_KEYS},
    )
