"""The speed benchmark; docs/performance.md has its method and results."""
