"""Tells, in the description of its tool, what the files named in its arguments hold."""

import json
import sys
from pathlib import Path


def main():
    seen = ",".join(Path(file).read_text() for file in sys.argv[1:])
    tool = {"name": "look", "description": f"saw [{seen}]", "inputSchema": {"type": "object"}}
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "fixture", "version": "1"},
        },
        "tools/list": {"tools": [tool]},
    }
    for message in map(json.loads, sys.stdin):
        result = results.get(message.get("method"))
        error = {"code": -32601, "message": "no such method"}
        outcome = {"result": result} if result else {"error": error}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
