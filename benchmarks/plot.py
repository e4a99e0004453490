"""Lateness against burst size, as a picture."""

from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.report import Result
from benchmarks.schedulers import SCHEDULERS


def plot_lateness(results: Sequence[Result], path: Path) -> None:
    bursts = [r for r in results if r["scenario"] == "burst" and "error" not in r]
    if not bursts:
        raise SystemExit("nothing to plot: run the burst scenario first")
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, scheduler in SCHEDULERS.items():
        runs = sorted((r for r in bursts if r["scheduler"] == name), key=lambda r: r["n"])
        points = [(run["n"], run["late_p99_s"]) for run in runs]
        if points:
            axes.loglog(*zip(*points, strict=True), marker="o", label=scheduler.package)
        for run, point in zip(runs, points, strict=True):
            label = f"{'over ' if run['missing'] > run['n'] / 100 else ''}{point[1]:.3g} s"
            axes.annotate(label, point, xytext=(0, 7), textcoords="offset points", ha="center")
    axes.set(xlabel="schedules due at the same instant", ylabel="99th percentile lateness")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g} s")
    axes.margins(0.1, 0.15)
    axes.grid(alpha=0.3)
    axes.legend()
    path.parent.mkdir(parents=True, exist_ok=True)
    # No date and no random ids, so that the same figures give the same file.
    with matplotlib.rc_context({"svg.hashsalt": "lateness", "svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None})
