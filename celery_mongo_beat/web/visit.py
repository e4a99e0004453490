"""One request, as pages and actions see it."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from celery_mongo_beat.client import Schedules
from celery_mongo_beat.cluster import Cluster
from celery_mongo_beat.errors import invalid, printable
from celery_mongo_beat.model.keys import NAME
from celery_mongo_beat.model.when.base import read_key
from celery_mongo_beat.web import formats

logger = logging.getLogger("celery_mongo_beat.web")

_templates = Environment(
    loader=PackageLoader("celery_mongo_beat.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(formats.FILTERS)
_templates.globals["link"] = formats.link


def compile_templates() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)


@dataclass
class Visit:
    request: Request
    cluster: Cluster
    read_only: bool
    csrf: str
    signed_in: bool  # with the token, and so able to sign out
    user: str = ""
    form: QueryParams = field(default_factory=QueryParams)

    @cached_property
    def schedules(self) -> Schedules:
        return self.cluster.schedules(self._required("app"))

    @property
    def name(self) -> str:
        return self._required("name")

    def asked(self, key: str) -> str | None:
        return self.request.query_params.get(key) or None

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        html = _templates.get_template(f"{template}.html").render(visit=self, **values)
        # A message may quote half a surrogate pair, which JSON can hold and UTF-8 cannot.
        return HTMLResponse(html.encode(errors="backslashreplace"), status)

    def problem(self, status: int, title: str, message: str) -> Response:
        return self.page("problem", status, title=title, message=message, code=status)

    def log(self, action: str, name: str | None = None) -> None:
        address = self.request.client.host if self.request.client else "an unknown address"
        logger.info(
            "Dashboard: %r of app %r: %s, by %s from %s",
            name or self.name,
            self.schedules.app_name,
            printable(action),
            printable(self.user),
            printable(address),
        )

    def redirect(self, page: str, **query: str | None) -> Response:
        return RedirectResponse(formats.link(page, app=self.schedules.app_name, **query), 303)

    def _required(self, key: str) -> str:
        if not (value := self.asked(key)):
            raise invalid("is missing from the address", key)
        return read_key(key, NAME.read, value)  # type: ignore[no-any-return]
