"""Reads what the server declares, and calls nothing."""

import json

from wit_world import exports
from wit_world.imports import audit, types

CHECK = "example/unbounded-number"


class Scan(exports.Scan):
    def run(self) -> list[types.Finding]:
        tools = [item for item in audit.get_surface().items if item.kind == "tool"]
        return [finding(tool.name, name) for tool in tools for name in unbounded(tool)]


def unbounded(tool: types.Item) -> list[str]:
    parameters = json.loads(tool.definition).get("inputSchema", {}).get("properties", {})
    return [
        name
        for name, schema in parameters.items()
        if isinstance(schema, dict) and schema.get("type") == "integer" and "maximum" not in schema
    ]


def finding(tool: str, parameter: str) -> types.Finding:
    return types.Finding(
        check=CHECK,
        severity=types.Severity.INFO,
        confidence=types.Confidence.HEURISTIC,
        tool=tool,
        parameter=parameter,
        technique="schema",
        message="It has no maximum.",
        steps=[],
        citations=[],
        subject=None,
        remedy=None,
        cause=None,
        location=None,
        excerpt=None,
        extra="{}",
    )
