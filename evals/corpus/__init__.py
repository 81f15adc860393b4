"""Installs real MCP servers with known answers, audits them and scores the reports."""
