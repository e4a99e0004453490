"""What the demo shows. Each scene reads real history and logs, and fails if they disagree."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

from celery_mongo_beat import RunRecord
from devtools.process import Process
from devtools.waiting import wait_for
from examples.demo.audit import audit, executions, slots_between
from examples.demo.stage import Stage

APPS = ("billing", "reports")
METER, METER_STEP = "meter-usage", timedelta(seconds=1)
# Longer than a lease, so that a run which the killed beat had claimed is taken over in this time.
WATCHED_AFTER_KILL = timedelta(seconds=8)
PATIENCE = 60


class DemoError(Exception):
    """The demo did not see what it promised."""


def start(stage: Stage) -> None:
    print("Starting two workers, three beats and the dashboard.")
    for app in APPS:
        stage.start_worker(app)
    dashboard = stage.start_dashboard()
    stage.wait_for_workers()
    for app in ("billing", *APPS):
        stage.start_beat(app)
    stage.wait_for_beats()
    _heading("1. Two apps with separate code share one database")
    for app in APPS:
        print(f"   {app}: beats {len(stage.beats[app])}, workers 1")
        for each in stage.schedules(app).list():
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
                print(f"   {run.ended_at:%H:%M:%S}  {run.name:<14}ran on {run.worker}{after}")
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

    def history() -> list[RunRecord]:
        return stage.schedules("billing").history(METER)

    victim = _sender_of(stage, wait_for(lambda: [run for run in history() if run.beat])[0])
    victim.kill()
    killed_at = datetime.now(UTC)
    print(f"   {killed_at:%H:%M:%S}  SIGKILL to {victim.name}, which sent the latest {METER}")

    def next_to_end(after: datetime) -> RunRecord | None:
        ended = [run for run in history() if run.state == "succeeded" and run.beat]
        return next((run for run in reversed(ended) if run.slot > after), None)

    last = killed_at
    while last < killed_at + WATCHED_AFTER_KILL:
        run = wait_for(partial(next_to_end, last), PATIENCE, "the other beat to carry on")
        print(f"   {run.slot:%H:%M:%S}  {METER:<14}sent by {_sender_of(stage, run).name}")
        last = run.slot
    _count(stage, until=last)


def _count(stage: Stage, until: datetime) -> None:
    runs = stage.schedules("billing").history(METER, until=until, limit=10_000)
    owed = slots_between(runs[-1].slot, until, METER_STEP)
    found = audit(owed, runs, executions(stage.workers["billing"].logs()))
    print(f"\n   {found.owed} slots were due: {found.lost} lost, {found.doubled} executed twice.")
    if found.lost or found.doubled:
        raise DemoError("a slot was not executed exactly once")


def _sender_of(stage: Stage, run: RunRecord) -> Process:
    """A beat calls itself host:pid."""
    return next(beat for beat in stage.beats[run.app] if str(run.beat).endswith(f":{beat.pid}"))


def _heading(text: str) -> None:
    print(f"\n{text}\n")
