"""Results as a Markdown table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.scenarios import SCENARIOS
from benchmarks.schedulers import OURS, SCHEDULERS

Result = dict[str, Any]

FAULTS = ("missing", "duplicates", "early")


def read_results(path: Path) -> list[Result]:
    """The latest result of each scenario, size and scheduler."""
    results = map(json.loads, path.read_text().splitlines())
    return list({(r["scenario"], r["n"], r["scheduler"]): r for r in results}.values())


def table(results: Sequence[Result]) -> str:
    names = [name for name in SCHEDULERS if any(r["scheduler"] == name for r in results)]
    peers = [name for name in names if name != OURS.name] if OURS.name in names else []
    head = ["scenario", "n", "measure", *names, *(f"times better than {peer}" for peer in peers)]
    rows = [head, ["---"] * len(head)]
    for scenario in SCENARIOS:
        for size in sorted({r["n"] for r in results if r["scenario"] == scenario}):
            runs = {
                r["scheduler"]: r for r in results if (r["scenario"], r["n"]) == (scenario, size)
            }
            rows += ([scenario, f"{size:,}", *row] for row in _rows(scenario, runs, names, peers))
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _rows(
    scenario: str, runs: dict[str, Result], names: list[str], peers: list[str]
) -> Iterator[list[str]]:
    for measure in SCENARIOS[scenario].headline:
        ours = runs.get(OURS.name, {}).get(measure)
        ratios = (_ratio(measure, ours, runs.get(peer, {}).get(measure)) for peer in peers)
        yield [measure, *(_cell(runs.get(name, {}), [measure]) for name in names), *ratios]
    if any(FAULTS[0] in run for run in runs.values()):
        cells = (_cell(runs.get(name, {}), FAULTS) for name in names)
        yield [" / ".join(FAULTS), *cells, *[""] * len(peers)]


def _cell(result: Result, measures: Iterable[str]) -> str:
    if "error" in result:
        return "failed"
    return " / ".join(_number(result[measure]) for measure in measures if measure in result)


def _ratio(measure: str, ours: float | None, theirs: float | None) -> str:
    if not ours or not theirs:
        return ""
    return _number(ours / theirs if measure.endswith("_per_s") else theirs / ours)


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
