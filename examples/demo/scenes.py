"""What the demo shows. Each scene reads real history and logs, and fails if they disagree."""

import re
from datetime import UTC, datetime, timedelta

from celery_mongo_beat import RunRecord
from devtools.process import Process
from devtools.waiting import wait_for
from examples.demo.audit import audit, executions, slots_between
from examples.demo.stage import Stage

APPS = ("billing", "reports")
METER, METER_STEP = "meter-usage", timedelta(seconds=1)
# Longer than a lease, so that the count includes any run that the killed beat had claimed.
WATCHED_AFTER_KILL = timedelta(seconds=8)
PATIENCE = 60


class DemoError(Exception):
    """The demo did not see what it promised."""


def start(stage: Stage) -> None:
    _heading("1. Two apps with separate code share one database")
    for app in APPS:
        stage.start_worker(app)
    dashboard = stage.start_dashboard()
    stage.wait_for_workers()
    for app in ("billing", *APPS):
        stage.start_beat(app)
    for app in APPS:
        schedules = stage.schedules(app)
        wait_for(schedules.count, PATIENCE, f"the schedules of {app}")
        print(f"   {app}: beats {len(stage.beats[app])}, workers 1")
        for each in schedules.list():
            print(f"     {each.name:<24}{each.when}")
    print(f"\n   Dashboard: {dashboard}")


def show_runs(stage: Stage) -> None:
    _heading("2. Runs arrive, each at its own app's worker")
    shown: dict[str, RunRecord] = {}

    def chain_has_run() -> bool:
        ended = [run for app in APPS for run in stage.schedules(app).history(state="succeeded")]
        for run in sorted(ended, key=lambda run: run.ended_at or run.slot):
            if shown.setdefault(run.id, run) is run:
                after = ", after its parent" if run.cause == "chain" else ""
                print(f"   {run.slot:%H:%M:%S}  {run.name:<14}ran on {run.worker}{after}")
        return any(run.cause == "chain" for run in shown.values())

    wait_for(chain_has_run, PATIENCE, "a report to be built and mailed")


def show_retry(stage: Stage) -> None:
    _heading("3. A retry stays in its queue")
    worker = stage.workers["billing"]
    run_id = stage.schedules("billing").run_now("charge-42")
    wait_for(lambda: executions(worker.logs())[run_id], PATIENCE, "the charge to succeed")
    queues = re.findall(rf"\[{run_id}\]: Charging, from queue (\S+)", worker.logs())
    for number, queue in enumerate(queues, 1):
        outcome = "succeeded" if number == len(queues) else "timed out"
        print(f"   try {number} of charge-42 came from queue {queue:<17}and {outcome}")
    if queues != ["billing", "billing-retries", "billing-retries"]:
        raise DemoError("a retry left its queue")


def show_kill(stage: Stage) -> None:
    _heading("4. A beat is killed, and no run is lost")
    billing, worker = stage.schedules("billing"), stage.workers["billing"]

    def history() -> list[RunRecord]:
        return billing.history(METER, limit=10_000)

    victim = _sender_of(stage, wait_for(lambda: [run for run in history() if run.beat])[0])
    victim.kill()
    killed_at = datetime.now(UTC)
    print(f"   {killed_at:%H:%M:%S}  SIGKILL to {victim.name}, which sent the latest {METER}")

    def watched_long_enough() -> list[RunRecord]:
        ended = billing.history(METER, state="succeeded", limit=1)
        return ended if ended and ended[0].slot > killed_at + WATCHED_AFTER_KILL else []

    [last] = wait_for(watched_long_enough, PATIENCE, "the other beat to carry on")
    runs = [run for run in history() if run.slot <= last.slot]
    for run in reversed(runs):
        if run.slot > killed_at and run.lateness is not None:
            sender, late = _sender_of(stage, run).name, run.lateness.total_seconds()
            print(f"   {run.slot:%H:%M:%S}  {METER:<14}sent by {sender}, {late:.2f} s late")
    owed = slots_between(runs[-1].slot, last.slot, METER_STEP)
    found = audit(owed, runs, executions(worker.logs()))
    print(f"\n   {found.owed} slots were due: {found.lost} lost, {found.doubled} executed twice.")
    if found.lost or found.doubled:
        raise DemoError("a slot was not executed exactly once")


def _sender_of(stage: Stage, run: RunRecord) -> Process:
    """A beat calls itself host:pid."""
    return next(beat for beat in stage.beats[run.app] if str(run.beat).endswith(f":{beat.pid}"))


def _heading(text: str) -> None:
    print(f"\n{text}\n")
