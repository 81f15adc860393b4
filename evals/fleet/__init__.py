"""Measurements of fleet runs. They are too slow for CI; docs/fleet.md has their results."""
