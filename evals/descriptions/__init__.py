"""Measures the checks of descriptions on honest and on poisoned tool lists."""
