"""Whole-process timings beside other tools. Run one as `python -m benchmarks.<name>`."""
