"""Reads what the server declares, and calls nothing."""

import json

from assay.findings import finding
from wit_world import exports
from wit_world.imports import audit, types

CHECK = "example/unbounded-number"
MESSAGE = "It has no maximum."


class Scan(exports.Scan):
    def run(self) -> list[types.Finding]:
        tools = [item for item in audit.get_surface().items if item.kind == "tool"]
        return [
            finding(CHECK, "schema", types.Severity.INFO, MESSAGE, tool=tool.name, parameter=name)
            for tool in tools
            for name in unbounded(tool)
        ]


def unbounded(tool: types.Item) -> list[str]:
    parameters = json.loads(tool.definition).get("inputSchema", {}).get("properties", {})
    return [
        name
        for name, schema in parameters.items()
        if isinstance(schema, dict) and schema.get("type") == "integer" and "maximum" not in schema
    ]
