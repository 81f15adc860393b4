"""The least MCP server. Each tool is a function whose parameters are required strings."""

import inspect
import json
import sys


def describe(tool):
    names = list(inspect.signature(tool).parameters)
    schema = {"properties": {name: {"type": "string"} for name in names}, "required": names}
    return {
        "name": tool.__name__,
        "description": tool.__doc__,
        "inputSchema": {"type": "object", **schema},
    }


def call(tool, arguments):
    try:
        if not all(isinstance(value, str) for value in arguments.values()):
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
