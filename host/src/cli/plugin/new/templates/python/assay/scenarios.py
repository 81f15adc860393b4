"""Injection points: the ways to get a payload into a tool, as the built-in probes found them."""

import base64
import json
import re
from dataclasses import dataclass, fields
from typing import Any, Literal

from wit_world.imports import types
from wit_world.imports.server import Target

from .probing import call_tool, fact

PLACEHOLDER = re.compile(r"\$\{\w+\}")


@dataclass(frozen=True)
class Point:
    """One entry of the fact `points/TOOL`."""

    tool: str
    parameter: str
    description: str
    kind: Literal["text", "number", "boolean", "choice", "key"]
    required: bool
    # The sinks that the input was seen to reach, such as `path` or `shell`.
    sinks: list[str]
    encoding: Literal["plain", "base64"]
    # A harmless payload.
    value: Any
    variant: dict[str, Any]
    scenario: dict[str, Any]

    def send(self, target: Target, payload: Any) -> list[types.Exchange]:
        """Runs the scenario with `payload`, in which `${token}` becomes a fresh token."""
        values: dict[str, Any] = {"${token}": target.token()}
        payload = fill(payload, values)
        if self.encoding == "base64":
            payload = base64.b64encode(as_text(payload).encode()).decode()
        return run(target, self.tool, self.scenario, {**values, "${payload}": payload})


def points(tool: types.Item) -> list[Point]:
    """They are known from the stage `probe` on. The plainest come first."""
    names = [field.name for field in fields(Point) if field.name != "tool"]
    entries = fact(f"points/{tool.name}", []) if tool.kind == "tool" else []
    return [Point(tool.name, **{name: entry[name] for name in names}) for entry in entries]


def run(
    target: Target, tool: str, scenario: dict[str, Any], values: dict[str, Any]
) -> list[types.Exchange]:
    """Runs a scenario with `values` for its placeholders, and returns each exchange in order."""
    captures = scenario["captures"]
    values = {**{capture["placeholder"]: capture["default"] for capture in captures}, **values}
    steps: list[types.Exchange] = []

    def call(name: str, arguments: Any) -> None:
        steps.append(call_tool(target, name, fill(arguments, values)))
        for capture in captures:
            if capture["tool"] == name:
                values[capture["placeholder"]] = captured(capture, steps[-1].reply)

    for step in scenario["setup"]:
        if step["step"] == "call":
            call(step["tool"], step["arguments"])
        else:
            path, content = (
                as_text(fill(step.get(key, ""), values)) for key in ("path", "content")
            )
            planting = types.Planting(path, content, fill(step.get("target"), values))
            steps.append(target.call(types.Request_Plant(planting)))
    backend = scenario["surroundings"]["backend"]
    if backend["kind"] != "normal":
        steps.append(target.call(types.Request_Steer(steering(backend))))
    call(tool, scenario["arguments"])
    if json.loads(steps[-1].extra).get("outcome") == "worked":
        for step in scenario["follow_up"]:
            call(step["tool"], step["arguments"])
    if backend["kind"] != "normal":
        target.call(types.Request_Steer(types.Steering_Normal()))
    return steps


def steering(backend: dict[str, Any]) -> types.Steering:
    if backend["kind"] != "answer":
        return types.Steering_Fail()
    headers = [(name, value) for name, value in backend["headers"]]
    return types.Steering_Answer(types.Answer(backend["status"], headers, backend["body"]))


def captured(capture: dict[str, Any], reply: types.Reply) -> Any:
    """The id that follows the capture's `after` in a reply, or else its default."""
    text = reply.value if isinstance(reply, types.Reply_Result) else ""
    found = re.split(r"[^A-Za-z0-9_./-]", text.partition(capture["after"])[2], maxsplit=1)[0]
    found, default = found.rstrip("."), capture["default"]
    if isinstance(default, int | float):
        return int(found) if re.fullmatch(r"-?\d{1,18}", found) else default
    return found or default


def fill(template: Any, values: dict[str, Any]) -> Any:
    """A string that is just a placeholder becomes the value, whatever its type."""
    if isinstance(template, str):
        if template in values:
            return values[template]
        return PLACEHOLDER.sub(lambda found: as_text(values.get(found[0], found[0])), template)
    if isinstance(template, list):
        return [fill(item, values) for item in template]
    if isinstance(template, dict):
        return {as_text(fill(key, values)): fill(item, values) for key, item in template.items()}
    return template


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)
