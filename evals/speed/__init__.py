"""Benchmarks of speed and memory. Each reports ratios within one run."""
