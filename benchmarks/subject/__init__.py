"""The Celery project under measurement. A copy of it is run by each scheduler's Python.

Each scheduler has a module with `load(entries)`, which stores them through its public API, and
may have `fill(entries)`, a quicker way to the same state, for when loading is not what is measured.
"""
