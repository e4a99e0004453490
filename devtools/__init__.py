"""Throwaway servers and processes for the demo, the tests and the benchmarks. Not shipped."""
