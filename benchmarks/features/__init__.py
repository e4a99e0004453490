"""Benchmarks of single features, each run with `python -m`."""
