"""Prints the soak's figures, and tells whether every promise was kept."""

from collections import Counter

from tests.harness.accounts import Accounts
from tests.soak.fleet import Fleet
from tests.soak.memory import MemoryWatch

_SHOWN = 3


def report(fleet: Fleet, struck: list[str], memory: MemoryWatch) -> bool:
    print(f"faults: {len(struck):,}")
    for kind, count in sorted(Counter(struck).items()):
        print(f"  {kind.replace('_', ' ')}: {count}")
    kept = [_report_app(app.rig.project.name, app.rig.accounts()) for app in fleet.apps]
    print("memory in MB, by quarter of the run")
    for name, quarters in memory.quarters().items():
        print(f"  {name}: {', '.join(f'{mb:.1f}' for mb in quarters)}")
    troubles = [f"{name} keeps growing" for name in memory.growing()]
    nodes = (node for app in fleet.apps for node in app.rig.project.nodes)
    troubles += [f"{node.name()} ended by itself" for node in nodes if not node.process.running]
    for trouble in troubles:
        print(trouble)
    return all(kept) and not troubles


def _report_app(name: str, accounts: Accounts) -> bool:
    print(f"{name}: {len(accounts.owed):,} slots")
    print(f"  executed: {len(accounts.executions):,}")
    for reason, slots in sorted(accounts.skipped.items()):
        print(f"  recorded as {reason}: {len(slots):,}")
    lost = accounts.lost_with_worker - accounts.executions.keys()
    print(f"  recorded as lost, its worker killed in the task: {len(lost):,}")
    broken = accounts.broken
    for what, slots in broken._asdict().items():
        examples = "".join(f"; {name} at {slot.isoformat()}" for name, slot in slots[:_SHOWN])
        print(f"  {what.replace('_', ' ')}: {len(slots):,}{examples}")
    return not any(broken)
