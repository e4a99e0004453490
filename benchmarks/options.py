"""The command line."""

import argparse
import json
from pathlib import Path
from typing import Any

from benchmarks.scenarios import SCENARIOS
from benchmarks.schedulers import OURS, REDBEAT, SCHEDULERS

STEPS = {name: scenario.help for name, scenario in SCENARIOS.items()} | {
    "table": "print the latest of all the results on file",
    "plot": "draw lateness against burst size, from the results on file",
}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Runs a real `celery beat` on throwaway servers and watches only the broker.",
        epilog="steps:\n" + "\n".join(f"  {name:<11}{text}" for name, text in STEPS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("steps", nargs="*", metavar="STEP", default=list(SCENARIOS), help="default: each scenario")
    add("-n", type=size, action="append", help="a size in place of the usual ones; may be repeated")
    add(
        "-s",
        "--scheduler",
        choices=SCHEDULERS,
        action="append",
        help=f"may be repeated; default: {OURS.name} and {REDBEAT.name}",
    )
    add("--peer-python", type=Path, help="a Python that has the peers; default: install them")
    add("--set", type=setting, action="append", default=[], metavar="KEY=JSON", help="for Celery")
    add("--lead", type=float, help="least seconds from storing a burst to its instant")
    add("--cap", type=float, help="seconds to wait for messages that are due")
    add("--whole-minute", action="store_true", help="no cron with seconds, even where it exists")
    add("--results", type=Path, default="build/benchmarks.jsonl", help="default: %(default)s")
    add("--picture", type=Path, default="docs/lateness.svg", help="default: %(default)s")
    options = parser.parse_intermixed_args()
    if unknown := [step for step in options.steps if step not in STEPS]:
        parser.error(f"no step {unknown[0]!r}; choose from {', '.join(STEPS)}")
    options.scheduler = options.scheduler or [OURS.name, REDBEAT.name]
    return options


def size(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def setting(text: str) -> tuple[str, Any]:
    key, value = text.split("=", 1)
    return key, json.loads(value)
