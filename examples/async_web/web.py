"""Run with `uvicorn --factory examples.async_web.web:make_app`.

It has no sign-in. A real app checks that the caller is the customer in the path.

    curl -X PUT localhost:8000/customers/42/digest -d '{"cron": "0 9 * * MON", "timezone": "CET"}'
"""

from collections.abc import Callable
from typing import Any

from starlette.applications import Starlette
from starlette.endpoints import HTTPEndpoint
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from celery_mongo_beat import (
    AsyncSchedules,
    NotFoundError,
    ScheduleInfo,
    StoreError,
    ValidationError,
)
from examples.async_web.celery import app as celery_app
from examples.async_web.celery import send_digest

# A customer chooses when. The task, its arguments and its queue are never theirs to choose.
CUSTOMER_KEYS = {"cron", "timezone", "paused"}


class Digest(HTTPEndpoint):
    async def get(self, request: Request) -> Response:
        return _described(await _schedules(request).get(_name(request)))

    async def put(self, request: Request) -> Response:
        keys = await _chosen_keys(request)
        keys |= {"task": send_digest.name, "args": [request.path_params["customer"]]}
        return _described(await _schedules(request).add(_name(request), replace=True, **keys))

    async def delete(self, request: Request) -> Response:
        await _schedules(request).remove(_name(request))
        return Response(status_code=204)


async def send_now(request: Request) -> Response:
    return JSONResponse({"id": await _schedules(request).run_now(_name(request))}, 202)


async def sent(request: Request) -> Response:
    runs = await _schedules(request).history(_name(request), limit=20)
    return JSONResponse([{"id": r.id, "slot": r.slot.isoformat(), "state": r.state} for r in runs])


def make_app() -> Starlette:
    digest = "/customers/{customer:int}/digest"
    app = Starlette(
        routes=[
            Route(digest, Digest),
            Route(f"{digest}/runs", send_now, methods=["POST"]),
            Route(f"{digest}/runs", sent, methods=["GET"]),
        ],
        exception_handlers={
            NotFoundError: _refusal(404, "this customer has no digest"),
            ValidationError: _refusal(422),
            StoreError: _refusal(503, "try again later"),
            TimeoutError: _refusal(503, "try again later"),
        },
    )
    app.state.schedules = AsyncSchedules(celery_app, timeout=5)
    return app


def _schedules(request: Request) -> AsyncSchedules:
    schedules: AsyncSchedules = request.app.state.schedules
    return schedules


def _name(request: Request) -> str:
    return f"digest-{request.path_params['customer']}"


async def _chosen_keys(request: Request) -> dict[str, Any]:
    try:
        keys = await request.json()
    except ValueError:
        keys = None
    if not isinstance(keys, dict) or "cron" not in keys or keys.keys() - CUSTOMER_KEYS:
        raise ValidationError("expected a JSON object with cron, and perhaps timezone and paused")
    return keys


def _described(schedule: ScheduleInfo) -> Response:
    next_at = schedule.next_run_at and schedule.next_run_at.isoformat()
    return JSONResponse({"when": schedule.when, "state": schedule.state, "next_run_at": next_at})


def _refusal(status: int, message: str = "") -> Callable[[Request, Exception], Response]:
    return lambda request, error: JSONResponse({"error": message or str(error)}, status)
