"""Keeps the store in line with this beat's `beat_schedule` and files, while they are the newest."""

import logging
import time
from dataclasses import replace
from datetime import datetime
from typing import Any

from celery_mongo_beat.beat.presence import Presence
from celery_mongo_beat.beat.project import check_same_project, project_of
from celery_mongo_beat.errors import Problem, SettingsError, ValidationError, printable
from celery_mongo_beat.model.stored import BeatInfo, overlap
from celery_mongo_beat.routing import defaults_of
from celery_mongo_beat.store import Store
from celery_mongo_beat.sync.adoption import adopt_provisional
from celery_mongo_beat.sync.apply import apply, sync_lock
from celery_mongo_beat.sync.declarations import Declarations
from celery_mongo_beat.sync.planner import Planner

log = logging.getLogger(__name__)

_RETRY_SECONDS = 30
_REVIEW_SECONDS = 5
_LINES_SHOWN = 20


class Reconciler:
    def __init__(self, app: Any, store: Store, presence: Presence, static: Declarations) -> None:
        self._app = app
        self._store = store
        self._presence = presence
        self._defaults = defaults_of(app)
        self._static = self._declarations = static
        self._files_broken = False
        self._files_read: object = None
        self._files_seen: object = None
        self._digest: str | None = None
        self._sync_at: float | None = 0  # None while the store has our declarations
        self._review_at = 0.0
        self.started = False

    def step(self) -> None:
        """Raises SettingsError if this beat must not run."""
        if self._store.settings.files:
            self._watch_files()
        if self._digest is None:
            self._announce()
        if self._superseded_by(self._presence.others):
            self._sync_at = 0
        elif self._sync_at is not None and time.monotonic() >= self._sync_at:
            self._sync()
        if time.monotonic() >= self._review_at:
            if self._sync_at is None and self._was_overwritten():
                self._sync_at = 0
            adopt_provisional(self._store, self._defaults)
            self._review_at = time.monotonic() + _REVIEW_SECONDS
        self.started = True

    def _watch_files(self) -> None:
        from celery_mongo_beat.sync.files import fingerprint, read_files  # YAML is slow to import

        settings = self._store.settings
        seen, self._files_seen = self._files_seen, fingerprint(settings.files)
        # Half of a file that is still being written can be valid, and would prune the rest.
        if self._files_seen == self._files_read or (seen and seen != self._files_seen):
            return
        self._files_read = self._files_seen
        try:
            files = read_files(settings.files, self._defaults.timezone, settings.allow_tasks)
            declarations = _merged(self._static, files)
        except ValidationError as error:
            self._complain("The schedule files have errors, so the last good schedules stay", error)
            self._files_broken = True
            return
        if fingerprint(settings.files) == self._files_read:
            self._declarations, self._files_broken = declarations, False
            self._digest, self._sync_at = None, 0

    def _announce(self) -> None:
        digest = self._declarations.digest()
        first_seen = self._store.deployments.first_seen(digest, self._store.clock.now())
        self._presence.declared_at = first_seen
        self._presence.check_in()  # Before syncing, so that an older beat does not undo it.
        self._digest = digest

    def _sync(self) -> None:
        store, digest = self._store, str(self._digest)
        project = project_of(self._app, self._declarations, store.settings.queues)
        with sync_lock(store) as step:
            now = store.clock.now()
            others = [b for b in store.beats.read() if b.id != self._presence.id and b.recent(now)]
            if not self.started:
                check_same_project(store, project, [b for b in others if not b.stopped])
            if self._superseded_by(others):
                log.info(
                    "A beat with newer declarations is running, so its schedules stay in force"
                )
                return
            try:
                self._apply(self._declarations, step)
            except ValidationError as error:
                self._sync_at = time.monotonic() + _RETRY_SECONDS
                if self._declarations is not self._static:
                    self._complain("The schedules have errors, so the last good ones stay", error)
                if not self.started:
                    self._apply_static(step)
            finally:
                # Also if the lock was lost: the newest beat then sees this, and syncs again.
                store.deployments.mark_applied(digest, project, store.clock.now())
            store.apps.set_defaults(self._defaults.timezone, self._defaults.queue)

    def _apply(self, declarations: Declarations, step: Any) -> None:
        # Without the files, there is no telling what has been removed.
        whole = declarations is not self._static or not self._store.settings.files
        planner = Planner(self._store, self._defaults, declarations, managed=True, prune=whole)
        plan = planner.plan()
        apply(planner, plan, step)
        log.info("Schedules: %s", plan.summary())
        if whole and not self._files_broken:
            self._presence.sync_problem = None
        if plan.conflicts:
            self._complain(
                "Some schedules were left as they are", "\n".join(map(str, plan.conflicts))
            )
        if declarations is self._declarations:
            self._sync_at = time.monotonic() + _RETRY_SECONDS if plan.conflicts else None

    def _apply_static(self, step: Any) -> None:
        try:
            self._apply(self._static, step)
        except ValidationError as error:
            raise SettingsError(str(error)) from None

    def _was_overwritten(self) -> bool:
        latest = self._store.deployments.latest_applied()
        return latest is not None and latest[0] != self._presence.declared_at

    def _superseded_by(self, others: list[BeatInfo]) -> bool:
        """To a running beat, one that has just stopped may be only restarting."""
        ours: datetime | None = self._presence.declared_at
        if self.started and self._sync_at is not None and not self._presence.can_judge:
            return True
        return any(
            each.declared_at and ours and each.declared_at > ours
            for each in others
            if overlap(each.queues, self._store.settings.queues)
            and (self.started or not each.stopped)
        )

    def _complain(self, what: str, details: object) -> None:
        lines = [printable(line) for line in str(details).splitlines()]
        more = [f"and {len(lines) - _LINES_SHOWN:,} more"] if len(lines) > _LINES_SHOWN else []
        problem = f"{what}: {lines[0][:500]}"
        if problem != self._presence.sync_problem:
            log.error("%s:\n  %s", what, "\n  ".join(lines[:_LINES_SHOWN] + more))
        self._presence.sync_problem = problem


def _merged(static: Declarations, files: Declarations) -> Declarations:
    if twice := sorted(static.schedules.keys() & files.schedules.keys()):
        raise ValidationError(
            Problem((name,), "is also in beat_schedule", files.schedules[name].place)
            for name in twice
        )
    return replace(
        files, schedules=static.schedules | files.schedules, sources=static.sources | files.sources
    )
