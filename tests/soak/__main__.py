"""Fires many slots through random faults, and exits with 1 if a promise is broken."""

import argparse
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from devtools.waiting import wait_for
from tests.soak.fleet import APPS, BEATS, SABOTAGE, WORKERS, App, Fleet
from tests.soak.havoc import Havoc
from tests.soak.memory import MemoryWatch
from tests.soak.plan import plan
from tests.soak.verdict import report

_FAULTY_SHARE = 0.9  # of the run: a fault after the last slot would prove nothing
_SEND_SECONDS, _DRAIN_SECONDS = 45, 900


def main() -> int:
    options = _options()
    seconds = options.slots / options.rate
    sabotage = f", without the {options.without}" if options.without else ""
    print(f"seed {options.seed}, {len(APPS)} apps, each with {BEATS} beats and {WORKERS} workers")
    print(f"{options.rate} slots a second for {seconds:.0f} s{sabotage}", flush=True)
    began = time.monotonic()
    with ExitStack() as cleanup:
        folder = options.keep or Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        fleet = Fleet(cleanup, folder.resolve(), options.without)
        start = datetime.now(UTC) + timedelta(seconds=2)
        for app in fleet.apps:
            app.owe(-(-options.slots // len(APPS)), options.rate / len(APPS), start)
        havoc = Havoc(fleet)
        faults = plan(options.seed, options.faults, seconds * _FAULTY_SHARE, len(APPS))
        with MemoryWatch([app.beats[0].process for app in fleet.apps]) as memory:
            havoc.run(faults, start.timestamp())
            time.sleep(max(start.timestamp() + seconds - time.time(), 0))
        for app in fleet.apps:
            _wind_down(app)
        kept = report(fleet, havoc.struck, memory)
    verdict = "Every promise was kept" if kept else "A PROMISE WAS BROKEN"
    print(f"{verdict} ({time.monotonic() - began:.0f} s)")
    return 0 if kept else 1


def _wind_down(app: App) -> None:
    """Whatever is still undone after these waits, the accounts will show."""
    rig = app.rig
    with suppress(TimeoutError):
        wait_for(lambda: time.sleep(1) or rig.all_sent(), _SEND_SECONDS)
        wait_for(app.is_drained, _DRAIN_SECONDS)
        # Killed workers leave messages unacknowledged, and a broker brings those back.
        time.sleep(5)  # Live workers finish, also with copies that they had put off.
        rig.redeliver()
        wait_for(lambda: app.is_drained() and not rig.unacknowledged(), _SEND_SECONDS)
        wait_for(lambda: not rig.schedules.history(state="running", limit=1), _SEND_SECONDS)


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--slots", type=int, default=100_000, help="at least this many")
    parser.add_argument("--faults", type=int, default=210, help="a few may find no target")
    parser.add_argument("--rate", type=int, default=250, help="slots a second")
    parser.add_argument("--without", choices=SABOTAGE, help="switch this off: the soak must fail")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the logs")
    return parser.parse_args()


if __name__ == "__main__":
    sys.exit(main())
