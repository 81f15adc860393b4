"""For generators: facts, calls and cases."""

import json
from collections.abc import Sequence
from typing import Any

from wit_world.imports import audit, types
from wit_world.imports.server import Target


def fact(key: str, default: Any) -> Any:
    """What a generator has shared under this key. `mcp-assay plugin schema` lists the facts."""
    text = dict(audit.facts(key)).get(key)
    return default if text is None else json.loads(text)


def decoy(kind: str) -> types.Decoy | None:
    """The first decoy of a kind such as `outside-file`, if the sandbox has one."""
    return next((decoy for decoy in audit.get_layout().decoys if decoy.kind == kind), None)


def call_tool(target: Target, name: str, arguments: object) -> types.Exchange:
    params = json.dumps({"name": name, "arguments": arguments})
    return target.call(types.Request_Rpc(types.Rpc("tools/call", params)))


def file_case(
    target: Target,
    check: str,
    technique: str,
    *,
    tool: str,
    parameter: str | None = None,
    steps: Sequence[types.Exchange],
    controls: Sequence[types.Exchange] = (),
) -> None:
    """Hands an attempt to the judges."""
    step_ids, control_ids = [it.id for it in steps], [it.id for it in controls]
    target.file_case(types.Case(check, tool, parameter, technique, step_ids, control_ids, "{}"))
