"""Decides what to send: each tool is called as usual, then with an argument it does not list."""

from assay.probing import call_tool, fact, file_case
from wit_world import exports
from wit_world.exports.generate import Stage
from wit_world.imports import types
from wit_world.imports.server import Target

CHECK = "example/debug-switch"


class Generate(exports.Generate):
    def run(self, target: Target, stage: Stage, focus: types.Item | None) -> None:
        if stage != Stage.PROBE or focus is None or focus.kind != "tool":
            return
        # A built-in plugin has already looked for arguments that work.
        arguments = fact(f"working/{focus.name}", {})
        control = call_tool(target, focus.name, arguments)
        probe = call_tool(target, focus.name, {**arguments, "debug": True})
        file_case(
            target,
            CHECK,
            "hidden-argument",
            tool=focus.name,
            parameter="debug",
            steps=[probe],
            controls=[control],
        )
