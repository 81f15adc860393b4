"""Helpers for mcp-assay plugins. They are part of this project, to change as you like."""
