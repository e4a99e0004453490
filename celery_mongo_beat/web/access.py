"""Who may see the dashboard, and whether a form came from one of its own pages."""

import hmac
import inspect
import secrets
import time
from collections.abc import Awaitable, Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from celery_mongo_beat.errors import SettingsError

Verdict = bool | str | Response | None
Auth = Callable[[Request], Verdict | Awaitable[Verdict]]

_SESSION_SECONDS = 7 * 24 * 3600


class Access:
    """Keeps no state, so any number of processes can serve one dashboard."""

    def __init__(self, token: str | None, auth: Auth | None) -> None:
        if token is None and auth is None:
            raise SettingsError("the dashboard needs a token or an auth callback")
        if token is not None and not (isinstance(token, str) and token.strip()):
            raise SettingsError("the dashboard's token must be text, and not empty")
        if auth is not None and not callable(auth):
            raise SettingsError("the dashboard's auth must be a function that takes the request")
        self._token = token.strip().encode() if token else None
        self._auth = auth

    @property
    def takes_token(self) -> bool:
        return self._token is not None

    async def admit(self, request: Request) -> str | Response | None:
        """A name for the log, the callback's own refusal, or None."""
        if self.has_bearer(request) or self.has_session(request):
            return "the token's holder"
        if self._auth is None:
            return None
        verdict = await run_in_threadpool(self._auth, request)
        if inspect.isawaitable(verdict):
            verdict = await verdict
        if verdict is True:
            return "an admitted user"
        # Being truthy is not enough: so is an anonymous user's object.
        return verdict if verdict and isinstance(verdict, str | Response) else None

    def is_token(self, offered: str) -> bool:
        return self._token is not None and hmac.compare_digest(
            offered.strip().encode(), self._token
        )

    def has_bearer(self, request: Request) -> bool:
        scheme, _, offered = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.is_token(offered)

    def has_session(self, request: Request) -> bool:
        session = _cookie(request, "session")
        ends = session.partition(".")[0]
        return _same(session, self._session(ends)) and int(ends) > time.time()

    def open_session(self, request: Request, response: Response) -> None:
        ends = int(time.time()) + _SESSION_SECONDS
        _set_cookie(request, response, "session", self._session(str(ends)))

    def close_session(self, request: Request, response: Response) -> None:
        _set_cookie(request, response, "session", "", max_age=0)

    def _session(self, ends: str) -> str:
        """Signed by the token, which it does not contain."""
        if self._token is None:
            return ""
        return f"{ends}.{hmac.new(self._token, ends.encode(), 'sha256').hexdigest()}"


def csrf_secret(request: Request) -> str:
    known = _cookie(request, "csrf")
    return known if known.isascii() and known.isalnum() else secrets.token_hex(24)


def keep_csrf_secret(request: Request, response: Response, secret: str) -> None:
    if secret != _cookie(request, "csrf"):
        _set_cookie(request, response, "csrf", secret)


def is_own_form(request: Request, offered: str) -> bool:
    return _is_same_origin(request) and _same(offered, _cookie(request, "csrf"))


def _is_same_origin(request: Request) -> bool:
    """The secret alone would not do: a page on another port of this host can set our cookies."""
    headers = request.headers
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] in ("same-origin", "none")
    if "origin" in headers:
        host = headers["origin"].partition("://")[2]
        return host in (headers.get("host"), headers.get("x-forwarded-host"))
    return True


def _same(one: str, other: str) -> bool:
    return bool(one) and hmac.compare_digest(one.encode(), other.encode())


def _cookie_name(request: Request, kind: str) -> str:
    # Browsers share cookies between ports, where two dashboards would sign each other out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"mongo_beat_{kind}{port if port.isascii() and port.isdigit() else ''}"


def _cookie(request: Request, kind: str) -> str:
    return request.cookies.get(_cookie_name(request, kind), "")


def _set_cookie(
    request: Request, response: Response, kind: str, value: str, max_age: int | None = None
) -> None:
    # With no path, the browser takes the prefix that it sees, whatever a proxy has stripped.
    secure = "https" in (request.scope["scheme"], request.headers.get("x-forwarded-proto"))
    name = _cookie_name(request, kind)
    response.set_cookie(
        name, value, max_age, path=None, secure=secure, httponly=True, samesite="lax"
    )
