"""Measurements of the built binary: honeypots and real servers."""
