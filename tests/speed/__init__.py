"""The benchmarks that `tests/tools/speed` runs."""
