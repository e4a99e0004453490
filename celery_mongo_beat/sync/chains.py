"""Checks on `then`: every child exists, and no chain comes back to its start."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter

from celery_mongo_beat.errors import Problem, show, suggestion

ChildrenOf = Callable[[Collection[str]], Mapping[str, Sequence[str]]]

_MOST_COMPARISONS = 100_000  # for suggestions, which are slow


def chain_problems(
    parents: Mapping[str, Sequence[str]], children_of: ChildrenOf, known: Iterable[str] = ()
) -> list[Problem]:
    """`children_of` looks up further schedules, and leaves out those that do not exist."""
    graph = dict(parents)
    asked = set(graph)
    while wanted := {child for children in graph.values() for child in children} - asked:
        asked |= wanted
        graph |= children_of(wanted)
    missing = [
        (p, child) for p, children in parents.items() for child in children if child not in graph
    ]
    names = list(known) if missing else []
    if len(missing) * len(names) > _MOST_COMPARISONS:
        names = []
    problems = [
        Problem((parent, "then"), f"no schedule is named {show(child)}{suggestion(child, names)}")
        for parent, child in missing
    ]
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        start = next((name for name in cycle if name in parents), cycle[0])
        problems.append(Problem((start, "then"), f"makes a cycle: {' -> '.join(map(show, cycle))}"))
    return problems
