"""A long run under random faults: `python -m tests.soak`."""
