"""A forecast as stacked bars. Lengths are percentages, so the drawing fits any width."""

from datetime import datetime
from math import ceil, log10
from statistics import median
from typing import NamedTuple

from celery_mongo_beat.web.forecast import BAR, BARS, Forecast

_COLOURS = 5
_PILE_UPS_NAMED = 3
# A pile-up has this many times the runs of a typical bar, and at least this many.
_PILE_UP_FACTOR, _PILE_UP_RUNS = 3, 10


class Bar(NamedTuple):
    left: float
    start: datetime
    runs: int
    pieces: list[tuple[int, float, float]]  # colour, top and height


class Chart(NamedTuple):
    forecast: Forecast
    total: int
    scale: int  # the runs at the top edge
    bar_width: float
    bars: list[Bar]
    legend: list[str]  # by colour
    hours: list[tuple[float, datetime]]
    pile_ups: list[Bar]


def chart_of(forecast: Forecast) -> Chart:
    series = sorted((app, runs) for app, runs in forecast.runs.items() if any(runs))
    if len(series) > _COLOURS:
        series.sort(key=lambda each: -sum(each[1]))
        rest = [runs for _, runs in series[_COLOURS - 1 :]]
        series[_COLOURS - 1 :] = [
            (f"{len(rest)} other apps", [sum(bar) for bar in zip(*rest, strict=True)])
        ]
    totals = [sum(runs[index] for _, runs in series) for index in range(BARS)]
    scale = _round_above(max(totals))
    places = [(round(100 * i / BARS, 3), forecast.start + i * BAR) for i in range(BARS)]
    bars = [
        Bar(*places[i], round(total), _stack([runs[i] / scale for _, runs in series]))
        for i, total in enumerate(totals)
        if total
    ]
    least = max(_PILE_UP_FACTOR * median(totals), _PILE_UP_RUNS)
    tallest = sorted((bar for bar in bars if bar.runs >= least), key=lambda bar: -bar.runs)
    return Chart(
        forecast=forecast,
        total=round(sum(totals)),
        scale=scale,
        bar_width=round(78 / BARS, 3),
        bars=bars,
        legend=[app for app, _ in series],
        hours=[(x, at) for x, at in places if at.minute == 0 and at.hour % 3 == 0 and x < 97],
        pile_ups=tallest[:_PILE_UPS_NAMED],
    )


def _stack(shares: list[float]) -> list[tuple[int, float, float]]:
    pieces, top = [], 100.0
    for colour, share in enumerate(shares):
        if share:
            height = max(100 * share, 0.6)  # a lone run stays visible beside a pile-up
            top -= height
            pieces.append((colour, round(top, 2), round(height, 2)))
    return pieces


def _round_above(runs: float) -> int:
    """A round number whose half is whole too."""
    step = 2 * 10 ** max(0, int(log10(max(runs, 1) / 4)))
    return int(max(1, ceil(runs / step)) * step)
