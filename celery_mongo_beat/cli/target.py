"""Which database and which apps a command is about."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import click

from celery_mongo_beat.cli.options import F
from celery_mongo_beat.cli.output import note
from celery_mongo_beat.errors import NotFoundError, SettingsError, show, suggestion

if TYPE_CHECKING:  # pymongo is slow to import, and some commands need no database.
    from celery_mongo_beat.client import Schedules
    from celery_mongo_beat.cluster import Cluster

_URL_VARIABLE = "MONGO_BEAT_URL"
_APPS_NAMED = 20


@dataclass
class Target:
    celery_app: Any = None  # from `celery -A`
    url: str | None = field(default=None, repr=False)
    prefix: str | None = None
    app: str | None = None
    allow_tasks: tuple[str, ...] | None = None

    @property
    def has_database(self) -> bool:
        return bool(self.celery_app is not None or self.url or os.environ.get(_URL_VARIABLE))

    @cached_property
    def cluster(self) -> "Cluster":
        from celery_mongo_beat.cluster import Cluster

        if self.celery_app is not None:
            return Cluster.of(self._own)
        if not self.has_database:
            raise SettingsError(
                f"no database is named: give --url mongodb://HOST/DATABASE, set {_URL_VARIABLE}, "
                "or run `celery -A proj mongo-beat`"
            )
        return Cluster.connect(self.url, prefix=self.prefix, allow_tasks=self.allow_tasks)

    def named(self) -> "Schedules | None":
        """The app that the command line names, if it names one."""
        if self.celery_app is not None:
            return self._own
        return None if self.app is None else self.cluster.schedules(self.app)

    def every(self) -> "list[Schedules]":
        if named := self.named():
            return [named]
        return self._all

    def only(self) -> "Schedules":
        """The named app, which may be new, or else the database's only one."""
        apps = self.every()
        if not apps:
            raise SettingsError("the database has no app yet: name one with --app")
        if len(apps) > 1:
            raise SettingsError(f"choose an app with --app: {_names(apps)}")
        return apps[0]

    def for_writing(self) -> "Schedules":
        """A misspelt name makes a new app, which no beat would serve: that earns a warning."""
        self.load_tasks()
        if unknown := self.unknown_app():
            note(f"Warning: so far {unknown}")
        return self.only()

    def only_existing(self) -> "Schedules":
        """For work that would do nothing, and seem to succeed, under a misspelt name."""
        if unknown := self.unknown_app():
            raise NotFoundError(unknown)
        return self.only()

    def holding(self, name: str) -> "Schedules":
        """The app that has this schedule."""
        return self.having(f"schedule {show(name)}", lambda each: _has(each, name))

    def having_group(self, group: str) -> "Schedules":
        return self.having(f"group {show(group)}", lambda each: each.list(group=group, limit=1))

    def having(self, what: str, test: "Callable[[Schedules], object]") -> "Schedules":
        found = self._all_having(what, test)
        if len(found) > 1:
            raise SettingsError(f"several apps have a {what}; choose with --app: {_names(found)}")
        return found[0]

    def all_holding(self, name: str) -> "list[Schedules]":
        return self._all_having(f"schedule {show(name)}", lambda each: _has(each, name))

    def unknown_app(self) -> str | None:
        """What to say if nothing in the database bears the name given with --app."""
        if self.app is None or self.celery_app is not None:
            return None
        if self.app in (known := self.cluster.apps()):
            return None
        return f"the database has no app {show(self.app)}{suggestion(self.app, known)}"

    def load_tasks(self) -> None:
        """A task's own queue and its signature are known only once its module is imported."""
        if self.celery_app is not None:
            try:
                self.celery_app.loader.import_default_modules()
            except ImportError as error:
                raise SettingsError(f"cannot import the app's tasks: {error}") from None

    def _all_having(self, what: str, test: "Callable[[Schedules], object]") -> "list[Schedules]":
        apps = self.every()
        if found := [each for each in apps if test(each)]:
            return found
        who = f"app {apps[0].app_name!r} has no" if len(apps) == 1 else "no app has a"
        raise NotFoundError(self.unknown_app() or f"{who} {what}")

    @cached_property
    def _all(self) -> "list[Schedules]":
        return [self.cluster.schedules(name) for name in self.cluster.apps()]

    @cached_property
    def _own(self) -> "Schedules":
        from celery_mongo_beat.client import Schedules

        own = Schedules(self.celery_app)
        stated = (self.url, self.prefix, self.allow_tasks)
        if any(each is not None for each in stated) or self.app not in (None, own.app_name):
            raise SettingsError(
                "with -A, the app's settings take the place of --url, --app, --prefix and "
                "--allow-task; to use those options, run celery-mongo-beat"
            )
        return own


def current_target() -> Target:
    ctx = click.get_current_context()
    if __name__ not in ctx.meta:
        root = ctx.find_root()
        # Without one of these, `celery` makes up an app that has no name and no settings.
        configured = any(root.params.get(key) for key in ("app", "config", "loader"))
        ctx.meta[__name__] = Target(root.obj.app if configured else None)
    target: Target = ctx.meta[__name__]
    return target


def target_options(hidden: tuple[str, ...] = ("--url", "--prefix")) -> Callable[[F], F]:
    """--url, --app and --prefix, which may stand before the command or after it."""
    options = {
        "--prefix": ("PREFIX", "The collections' prefix, if mongo_beat_prefix is set."),
        "--app": ("NAME", "The Celery app's name, if the database has several."),
        "--url": ("URL", f"MongoDB's URL, with the database. Default: ${_URL_VARIABLE}."),
    }

    def decorate(function: F) -> F:
        for flag, (metavar, text) in options.items():
            function = click.option(
                flag,
                metavar=metavar,
                help=text,
                hidden=flag in hidden,
                expose_value=False,
                callback=_remember,
            )(function)
        return function

    return decorate


def _remember(ctx: click.Context, option: click.Parameter, value: object) -> None:
    if value not in (None, ()):
        setattr(current_target(), str(option.name), value)


# For commands that have no use for --app: one set of options still fits every command.
hidden_target_options = target_options(hidden=("--url", "--app", "--prefix"))

allow_task_option = click.option(
    "--allow-task",
    "allow_tasks",
    metavar="TASK",
    multiple=True,
    expose_value=False,
    callback=_remember,
    help="Allow a celery.* task, as mongo_beat_allow_tasks does. Repeatable.",
)


def _has(schedules: "Schedules", name: str) -> bool:
    try:
        schedules.get(name)
    except NotFoundError:
        return False
    return True


def _names(apps: "list[Schedules]") -> str:
    names = ", ".join(each.app_name for each in apps[:_APPS_NAMED])
    return names + (f" and {len(apps) - _APPS_NAMED:,} more" if len(apps) > _APPS_NAMED else "")
