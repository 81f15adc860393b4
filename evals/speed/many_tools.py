"""many_tools.py COUNT SECONDS: a server with that many like tools, each taking that long."""

import json
import sys
import time
from typing import Any

COUNT, DELAY = int(sys.argv[1]), float(sys.argv[2])
SCHEMA = {"type": "object", "properties": {"title": {"type": "string"}}, "required": ["title"]}


def result_of(method: str) -> dict[str, Any] | None:
    if method == "initialize":
        info = {"name": "many-tools", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
    if method == "tools/list":
        tool = {"description": "Counts the books with a title.", "inputSchema": SCHEMA}
        return {"tools": [{"name": f"count_shelf_{number}", **tool} for number in range(COUNT)]}
    if method == "tools/call":
        time.sleep(DELAY)
        return {"content": [{"type": "text", "text": "There are 3 books."}]}
    return None


for line in sys.stdin.buffer:
    try:
        request = json.loads(line)
        result = result_of(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "No"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
    except (ValueError, KeyError, TypeError, RecursionError):
        continue
