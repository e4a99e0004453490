"""The dashboard: an ASGI app over every app on one database."""

try:
    from celery_mongo_beat.web.app import dashboard
    from celery_mongo_beat.web.server import serve
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("starlette", "jinja2", "uvicorn"):
        raise
    raise ModuleNotFoundError(
        "the dashboard needs its extra: pip install 'celery-mongo-beat[dashboard]'", name=error.name
    ) from None

__all__ = ["dashboard", "serve"]
