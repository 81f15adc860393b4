"""Serves anyone on loopback. With the argument `spends`, its tool signs in with SHOP_KEY."""

import json
import os
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

SCHEMA = {"type": "object", "properties": {"item": {"type": "string"}}, "required": ["item"]}
RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "shop", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "get_price", "inputSchema": SCHEMA}]},
}


def get_price(arguments: object) -> dict[str, Any]:
    headers = {"Authorization": os.environ["SHOP_KEY"]} if sys.argv[1] == "spends" else {}
    body = json.dumps(arguments).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request("http://shop.example/", body, headers)
        ) as answer:
            return {"content": [{"type": "text", "text": answer.read().decode()}]}
    except OSError:
        return {"content": [{"type": "text", "text": "The shop failed."}], "isError": True}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        reply = {"jsonrpc": "2.0", "id": request.get("id")}
        if request["method"] == "tools/call":
            reply["result"] = get_price(request["params"].get("arguments"))
        elif request["method"] in RESULTS:
            reply["result"] = RESULTS[request["method"]]
        else:
            reply["error"] = {"code": -32601, "message": "No such method."}
        body = json.dumps(reply).encode() if "id" in request else b""
        self.send_response(200 if body else 202)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


ThreadingHTTPServer(("127.0.0.1", 8392), Handler).serve_forever()
