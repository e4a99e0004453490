"""Every scenario by name, with its usual sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from benchmarks import quiet
from benchmarks.bursts import burst
from benchmarks.lab import Lab
from benchmarks.measures import Figures

LATENESS = ("late_p50_s", "late_p99_s")


@dataclass(frozen=True)
class Scenario:
    help: str
    run: Callable[[Lab, int], Figures]
    sizes: tuple[int, ...] = (10_000,)
    headline: tuple[str, ...] = LATENESS  # the figures for the table; the JSON lines have all
    needs_api: bool = False  # for storing schedules from outside beat


SCENARIOS = {
    "burst": Scenario("n schedules due together", burst, (100, 1_000, 10_000)),
    "sustained": Scenario("sends a second with n due", burst, (100_000,), ("sends_per_s",)),
    "backlog": Scenario(
        "the same with nothing built ahead",
        partial(burst, mongo_beat_max_prepared=0),
        (100_000,),
        ("sends_per_s",),
    ),
    "mixed": Scenario("a burst of mixed tasks, queues, zones, crons", partial(burst, mixed=True)),
    "backend": Scenario("a burst with a Redis result backend", partial(burst, result_backend=True)),
    "rabbitmq": Scenario("a burst on RabbitMQ, confirms on", partial(burst, rabbitmq=True)),
    "pair": Scenario("a burst with two beats", partial(burst, beats=2)),
    "priority": Scenario(
        "an urgent one-second schedule's worst delay in a burst",
        partial(burst, probe_priority=9),
        headline=("probe_worst_s",),
    ),
    "lone": Scenario("n runs of a lone one-second schedule", quiet.lone, (60,)),
    "add": Scenario(
        "from adding a due schedule to its message, n times",
        quiet.add,
        (20,),
        ("to_message_p50_s", "to_message_worst_s"),
        needs_api=True,
    ),
    "idle": Scenario(
        "start-up, CPU and memory with n stored",
        quiet.idle,
        (10_000, 1_000_000),
        ("first_run_s", "beat_cpu_percent", "beat_memory_mb", "store_cpu_percent"),
    ),
    "load": Scenario(
        "storing n schedules", quiet.load, (100_000,), ("stored_per_s",), needs_api=True
    ),
}
