"""The ASGI app: its routes, and the checks that every request passes."""

from collections.abc import Callable
from typing import Any

from celery import Celery
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from celery_mongo_beat import errors
from celery_mongo_beat.client import Schedules
from celery_mongo_beat.cluster import Cluster
from celery_mongo_beat.web import access, actions, editing, overview, pages
from celery_mongo_beat.web.visit import Visit, compile_templates, logger

Handler = Callable[[Visit], Response]

_READING: dict[str, Handler] = {
    "": overview.show,
    "schedules": pages.schedule_list,
    "schedule": pages.schedule,
    "runs": pages.runs,
}
_FORMS: dict[str, Handler] = {
    "new": editing.new,
    "edit": editing.edit,
    "backfill": actions.backfill,
    "delete": actions.delete,
}
_BUTTONS: dict[str, Handler] = {
    "pause": actions.pause,
    "resume": actions.resume,
    "run": actions.run_now,
    "reset": actions.reset,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PROBLEMS = (
    (errors.NotFoundError, 404, "Not found"),
    (errors.ConflictError, 409, "That cannot be done"),
    (errors.ValidationError, 400, "That request is not valid"),
    (errors.StoreError, 503, "MongoDB is not available, or refused"),
    (errors.MongoBeatError, 500, "The dashboard is not set up correctly"),
)
_LARGEST_FORM = 16_000_000
_LARGEST_SIGN_IN = 10_000


def dashboard(
    cluster: Cluster | Schedules | Celery | str,
    *,
    token: str | None = None,
    auth: access.Auth | None = None,
    read_only: bool = False,
) -> Starlette:
    """An ASGI app to mount under any prefix. It needs `token`, `auth` or both.

    `auth` gets each request, and may be async. It admits with True or with a user's name, and
    refuses with anything else; a Response that it returns is sent.
    """
    site = _Site(access.Access(token, auth), _cluster_of(cluster), read_only)
    compile_templates()
    return Starlette(
        routes=[
            Mount("/static", StaticFiles(packages=[("celery_mongo_beat.web", "static")])),
            Route("/{page}", site.respond, methods=["GET", "POST"]),
            Route("/", site.respond, methods=["GET"]),
        ]
    )


def _cluster_of(target: Any) -> Cluster:
    if isinstance(target, str):
        return Cluster.connect(target)
    if isinstance(target, Celery):
        target = Schedules(target)
    if isinstance(target, Schedules):
        return Cluster.of(target)
    if not isinstance(target, Cluster):
        raise errors.SettingsError(
            f"expected a Cluster, Schedules, Celery app or URL, got a {type(target).__name__}"
        )
    return target


class _Site:
    def __init__(self, gate: access.Access, cluster: Cluster, read_only: bool) -> None:
        self._access = gate
        self._cluster = cluster
        self._read_only = read_only

    async def respond(self, request: Request) -> Response:
        secret, signed_in = access.csrf_secret(request), self._access.has_session(request)
        visit = Visit(request, self._cluster, self._read_only, secret, signed_in)
        response = await self._route(visit, request.path_params.get("page", ""))
        response.headers.update(_HEADERS)
        access.keep_csrf_secret(request, response, secret)
        return response

    async def _route(self, visit: Visit, page: str) -> Response:
        request, posted = visit.request, visit.request.method == "POST"
        if page == "sign-in" and posted and self._access.takes_token:
            visit.form = await _read_form(request, _LARGEST_SIGN_IN)
            return self._sign_in(visit)
        user = await self._access.admit(request)
        if not isinstance(user, str):
            return user or self._refuse(visit)
        visit.user = user
        if posted:
            visit.form = await _read_form(request, _LARGEST_FORM)
            # A browser never adds a bearer token by itself, so another site cannot forge one.
            own = access.is_own_form(request, visit.form.get("csrf", ""))
            if not own and not self._access.has_bearer(request):
                message = "It has expired, or came from another site. Reload the page and retry."
                return visit.problem(403, "The form was refused", message)
            if page == "sign-out":
                response = RedirectResponse("./", 303)
                self._access.close_session(request, response)
                return response
        handler = (_FORMS | (_BUTTONS if posted else _READING)).get(page)
        if handler is None:
            return visit.problem(404, "Not found", "There is no page at this address.")
        if self._read_only and page not in _READING:
            return visit.problem(403, "Read-only", "This dashboard cannot change schedules.")
        return await run_in_threadpool(_handle, handler, visit)

    def _refuse(self, visit: Visit) -> Response:
        if not self._access.takes_token:
            return visit.problem(403, "No access", "You are not allowed to see this dashboard.")
        request = visit.request
        wanted = f"./{request.path_params.get('page', '')}?{request.query_params}".rstrip("?")
        response = visit.page(
            "sign_in",
            401,
            wrong="token" in visit.form,
            next=visit.form.get("next", "./") if request.method == "POST" else wanted,
        )
        response.headers["WWW-Authenticate"] = "Bearer"
        return response

    def _sign_in(self, visit: Visit) -> Response:
        if not self._access.is_token(visit.form.get("token", "")):
            client = visit.request.client
            logger.warning("Dashboard: wrong token from %r", client.host if client else None)
            return self._refuse(visit)
        wanted = visit.form.get("next", "")
        ours = wanted.partition("?")[0] in [f"./{page}" for page in _READING | _FORMS]
        response = RedirectResponse(wanted if ours else "./", 303)
        self._access.open_session(visit.request, response)
        return response


def _handle(handler: Handler, visit: Visit) -> Response:
    try:
        return handler(visit)
    except errors.MongoBeatError as error:
        status, title = next((s, t) for kind, s, t in _PROBLEMS if isinstance(error, kind))
        return visit.problem(status, title, str(error))


async def _read_form(request: Request, largest: int) -> QueryParams:
    """Starlette's own reader would take file uploads, and hold a body of any size."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > largest:
            raise HTTPException(413)
    return QueryParams(body.decode(errors="replace"))
