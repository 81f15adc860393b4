"""Decides what to send: each tool is called as usual, then with an argument it does not list."""

import json

from wit_world import exports
from wit_world.exports.generate import Stage
from wit_world.imports import audit, types
from wit_world.imports.server import Target

CHECK = "example/debug-switch"


class Generate(exports.Generate):
    def run(self, target: Target, stage: Stage, focus: types.Item | None) -> None:
        if stage != Stage.PROBE or focus is None or focus.kind != "tool":
            return
        # A built-in plugin has already looked for arguments that work.
        key = f"working/{focus.name}"
        arguments = json.loads(dict(audit.facts(key)).get(key, "{}"))
        control = call_tool(target, focus.name, arguments)
        probe = call_tool(target, focus.name, {**arguments, "debug": True})
        target.file_case(
            types.Case(
                check=CHECK,
                tool=focus.name,
                parameter="debug",
                technique="hidden-argument",
                steps=[probe.id],
                controls=[control.id],
                extra="{}",
            )
        )


def call_tool(target: Target, name: str, arguments: dict[str, object]) -> types.Exchange:
    params = json.dumps({"name": name, "arguments": arguments})
    return target.call(types.Request_Rpc(types.Rpc("tools/call", params)))
