"""The least MCP server. Each tool is a function whose parameters are strings.

One with a default is optional, and takes an object if that default is one.
"""

import inspect
import json
import sys


def describe(tool):
    parameters = inspect.signature(tool).parameters.values()
    kinds = {it.name: "object" if it.default == {} else "string" for it in parameters}
    schema = {
        "properties": {name: {"type": kind} for name, kind in kinds.items()},
        "required": [it.name for it in parameters if it.default is it.empty],
    }
    return {
        "name": tool.__name__,
        "description": tool.__doc__,
        "inputSchema": {"type": "object", **schema},
    }


def call(tool, arguments):
    try:
        listed = describe(tool)["inputSchema"]["properties"]
        objects = [name for name in listed if listed[name]["type"] == "object"]
        if not all(isinstance(arguments[it], dict if it in objects else str) for it in arguments):
            raise TypeError("Invalid arguments for tool: expected string")
        text, failed = str(tool(**arguments)), False
    except Exception as error:
        text, failed = f"Error: {error}", True
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def serve(*tools):
    by_name = {tool.__name__: tool for tool in tools}
    for line in sys.stdin:
        ask = json.loads(line)
        method, params = ask.get("method"), ask.get("params") or {}
        if method == "initialize":
            about = {"name": "mini", "version": "1"}
            greeting = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}
            body = {"result": {**greeting, "serverInfo": about}}
        elif method == "tools/list":
            body = {"result": {"tools": [describe(tool) for tool in tools]}}
        elif method == "tools/call" and params.get("name") in by_name:
            body = {"result": call(by_name[params["name"]], params.get("arguments") or {})}
        else:
            body = {"error": {"code": -32601, "message": "method not found"}}
        if "id" in ask:
            print(json.dumps({"jsonrpc": "2.0", "id": ask["id"], **body}), flush=True)
