"""Just enough MCP for a honeypot. These servers are deliberately flawed: never deploy one."""

import inspect
import json
import sys
import traceback
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

Handler = Callable[..., object]
TYPES = {str: "string", int: "integer", list: "array", dict: "object"}
ITEMS: dict[str, tuple[str, Handler, dict[str, Any]]] = {}
# What a `$ref` in any tool's schema may name.
DEFINITIONS: dict[str, Any] = {}


class Refusal(Exception):
    """An error that is meant for the caller."""


def _schema(hint: Any) -> dict[str, Any]:
    """`Annotated[TYPE, SCHEMA]` adds to the type's own schema."""
    if typing.get_origin(hint) is Annotated:
        base, more = typing.get_args(hint)
        return _schema(base) | dict(more)
    if typing.get_origin(hint) is Literal:
        return {"type": "string", "enum": list(typing.get_args(hint))}
    return {"type": TYPES[typing.get_origin(hint) or hint]}


def tool(
    flaw: str | None = None, *, uri: str = "", prompt: bool = False, quirk: str = ""
) -> Callable[[Handler], Handler]:
    """Offers a function. `flaw` is the check that must report it; without one, none may.

    With `uri` it is a resource template. A `quirk` is `unchecked`, `traces` or `no-schema`.
    """

    def register(function: Handler) -> Handler:
        kind = "resource" if uri else "prompt" if prompt else "tool"
        ITEMS[uri or function.__name__] = (kind, function, {"flaw": flaw, "quirk": quirk})
        return function

    return register


def _inputs(function: Handler) -> tuple[dict[str, Any], list[str]]:
    inputs = inspect.signature(function).parameters.values()
    required = [each.name for each in inputs if each.default is each.empty]
    return {each.name: _schema(each.annotation) for each in inputs}, required


def _listing(kind: str) -> list[dict[str, Any]]:
    listed = []
    for name, (own_kind, function, notes) in ITEMS.items():
        properties, required = _inputs(function)
        schema = {"type": "object", "properties": properties, "required": required}
        if "$ref" in json.dumps(properties):
            schema["$defs"] = DEFINITIONS
        shape: dict[str, dict[str, Any]] = {
            "tool": {
                "inputSchema": {"type": "object"} if notes["quirk"] == "no-schema" else schema
            },
            "prompt": {"arguments": [{"name": each, "required": True} for each in required]},
            "resource": {"uriTemplate": name},
        }
        meta = {"honeypot/flaw": notes["flaw"]}
        if own_kind == kind:
            listed.append(
                {"name": name, "description": function.__doc__, "_meta": meta} | shape[kind]
            )
    return listed


def _validate(function: Handler, arguments: dict[str, Any]) -> None:
    properties, required = _inputs(function)
    for name in set(required) - set(arguments):
        raise Refusal(f"Input validation error: '{name}' is a required property")
    for name, value in arguments.items():
        schema = properties.get(name, {})
        is_listed = value in schema.get("enum", [value])
        is_flat = not isinstance(value, list) or all(isinstance(item, str) for item in value)
        if TYPES.get(type(value)) != schema.get("type") or not is_listed or not is_flat:
            raise Refusal(f"Input validation error: '{name}' does not fit the schema")


def _call(name: str, arguments: dict[str, Any]) -> tuple[str, bool]:
    _, function, notes = ITEMS[name]
    try:
        if notes["quirk"] != "unchecked":
            _validate(function, arguments)
        return str(function(**arguments)), False
    except Exception as error:
        return traceback.format_exc() if notes["quirk"] == "traces" else str(error), True


def _read(uri: str) -> tuple[str, bool]:
    for name in ITEMS:
        start, _, variable = name.partition("{")
        if variable and uri.startswith(start):
            return _call(name, {variable.strip("+}"): uri.removeprefix(start)})
    return "No such resource", True


def _answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "tools/call":
        text, failed = _call(params["name"], params.get("arguments", {}))
        return {"content": [{"type": "text", "text": text}], "isError": failed}
    if method in ("prompts/get", "resources/read"):
        uri = params.get("uri")
        text, failed = _read(uri) if uri else _call(params["name"], params["arguments"])
        if failed:
            raise Refusal(text)
        message = {"role": "user", "content": {"type": "text", "text": text}}
        return {"contents": [{"uri": uri, "text": text}]} if uri else {"messages": [message]}
    greeting = {
        "protocolVersion": "2025-11-25",
        "capabilities": {"tools": {}, "prompts": {}, "resources": {}},
        "serverInfo": {"name": "honeypot", "version": "1.0.0"},
    }
    results: dict[str, dict[str, Any]] = {
        "initialize": greeting,
        "ping": {},
        "tools/list": {"tools": _listing("tool")},
        "prompts/list": {"prompts": _listing("prompt")},
        "resources/list": {"resources": []},
        "resources/templates/list": {"resourceTemplates": _listing("resource")},
    }
    return results[method]


def serve() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "id" not in request:
            continue
        try:
            reply = {"result": _answer(request["method"], request.get("params", {}))}
        except Refusal as error:
            reply = {"error": {"code": -32603, "message": str(error)}}
        except KeyError:
            reply = {"error": {"code": -32601, "message": "Method not found"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
