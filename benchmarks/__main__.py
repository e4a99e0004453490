"""`python -m benchmarks --help`: runs scenarios, files their results, and prints a table."""

import json
import sys
import traceback
from argparse import Namespace
from collections.abc import Iterator
from datetime import UTC, datetime

from benchmarks.lab import Lab
from benchmarks.options import parse_options
from benchmarks.report import Result, read_results, table
from benchmarks.scenarios import SCENARIOS
from benchmarks.schedulers import OURS, SCHEDULERS, Scheduler, python_for, versions


def main() -> int:
    options = parse_options()
    options.results.parent.mkdir(parents=True, exist_ok=True)
    results = []
    with options.results.open("a", buffering=1) as file:
        for result in run_scenarios(options):
            results.append(result)
            print(json.dumps(result), file=file)
            print(json.dumps(result), file=sys.stderr)
    if "table" in options.steps:
        print(table(read_results(options.results)))
    elif results:
        print(table(results))
    if "plot" in options.steps:
        from benchmarks.plot import plot_lateness  # only this step needs matplotlib

        plot_lateness(read_results(options.results), options.picture)
    return any("error" in result for result in results)


def run_scenarios(options: Namespace) -> Iterator[Result]:
    for name in (step for step in options.steps if step in SCENARIOS):
        for size in options.n or SCENARIOS[name].sizes:
            for scheduler in (SCHEDULERS[each] for each in options.scheduler):
                if not (scheduler.static and SCENARIOS[name].needs_api):
                    yield measure(name, size, scheduler, options)


def measure(scenario: str, size: int, scheduler: Scheduler, options: Namespace) -> Result:
    if options.peer_python and scheduler is not OURS:
        python = options.peer_python.absolute()
    else:
        python = python_for(scheduler)
    result: Result = {"scenario": scenario, "n": size, "scheduler": scheduler.name}
    try:
        with Lab(scheduler, python, options) as lab:
            figures = SCENARIOS[scenario].run(lab, size)
        result |= {key: round(value, 5) for key, value in figures.items()}
    except (RuntimeError, TimeoutError) as error:
        # One scheduler's failure is a result, and must not cost the rest of a long run.
        result["error"] = "".join(traceback.format_exception_only(error))
    return result | {
        "set": dict(options.set),
        "versions": versions(python, scheduler.package, "celery"),
        "date": datetime.now(UTC).isoformat(timespec="seconds"),
    }


if __name__ == "__main__":
    sys.exit(main())
