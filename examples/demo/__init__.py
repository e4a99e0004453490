"""Runs the billing and reports apps on throwaway servers: `python -m examples.demo`."""
