"""What the buttons on a schedule's page do."""

from datetime import datetime

from starlette.responses import Response

from celery_mongo_beat.errors import ConflictError, ValidationError
from celery_mongo_beat.model.info import ScheduleInfo
from celery_mongo_beat.sync.ownership import holder
from celery_mongo_beat.web.visit import Visit


def pause(visit: Visit) -> Response:
    reason = visit.form.get("reason", "").strip()
    visit.schedules.pause(visit.name, reason or None)
    return _done(visit, "paused", f" ({reason})" if reason else "")


def resume(visit: Visit) -> Response:
    visit.schedules.resume(visit.name)
    return _done(visit, "resumed")


def run_now(visit: Visit) -> Response:
    task_id = visit.schedules.run_now(visit.name)
    return _done(visit, "run", f" now as task {task_id}")


def reset(visit: Visit) -> Response:
    visit.schedules.reset(visit.name)
    return _done(visit, "reset")


def backfill(visit: Visit) -> Response:
    """Lists the slots first. They are run only once that same range is confirmed."""
    info = visit.schedules.get(visit.name)
    start, end = (visit.form.get(key, "").strip() for key in ("start", "end"))
    slots: list[datetime] | None = None
    problem = None
    if visit.request.method == "POST":
        confirmed = "confirm" in visit.form
        try:
            slots = visit.schedules.backfill(info.name, start, end, dry_run=not confirmed)
        except (ValidationError, ConflictError) as error:
            problem = str(error)
        if confirmed and slots:
            return _done(visit, "backfilled", f" {len(slots):,} slots from {start} to {end}")
    values = {"start": start, "end": end, "slots": slots, "problem": problem}
    return visit.page("backfill", 400 if problem else 200, app=info.app, s=info, **values)


def delete(visit: Visit) -> Response:
    info = editable(visit)
    if visit.request.method != "POST":
        return visit.page("delete", app=info.app, s=info)
    visit.schedules.remove(info.name)
    visit.log("deleted")
    return visit.redirect("schedules", done="deleted")


def editable(visit: Visit) -> ScheduleInfo:
    """The schedule that is asked for, unless the next sync would undo a change to it."""
    info = visit.schedules.get(visit.name)
    if not info.editable:
        raise ConflictError(f"{info.name!r} belongs to {holder(info.source)}; change it there")
    return info


def _done(visit: Visit, action: str, detail: str = "") -> Response:
    visit.log(action + detail)
    return visit.redirect("schedule", name=visit.name, done=action)
