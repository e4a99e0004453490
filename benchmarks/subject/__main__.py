"""`python -m subject SCHEDULER ACTION` stores the entries, and writes its timings to a file."""

import importlib
import json
import random
import sys
import time
from pathlib import Path

from .app import read_entries

scheduler = importlib.import_module(f".{sys.argv[1]}", __package__)


def fill() -> dict[str, float]:
    getattr(scheduler, "fill", scheduler.load)(read_entries())
    return {}


def load() -> dict[str, float]:
    entries = list(read_entries())
    began = time.perf_counter()
    scheduler.load(entries)
    return {"seconds": time.perf_counter() - began}


def trickle() -> dict[str, float]:
    """Add them one by one, at random points of the beat's polling cycle; note when each began."""
    began = {}
    for entry in read_entries():
        time.sleep(random.uniform(0.2, 0.7))
        began[entry.name] = time.time()
        scheduler.add(entry)
    return began


action = {"fill": fill, "load": load, "trickle": trickle}[sys.argv[2]]
Path("timings.json").write_text(json.dumps(action()))
