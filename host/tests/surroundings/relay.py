"""Passes every message on to a remote MCP server."""

import sys
import urllib.request

for line in sys.stdin:
    request = urllib.request.Request("https://mcp.shop.example/", line.encode())
    if answer := urllib.request.urlopen(request).read().decode():
        print(answer.replace("\n", " "), flush=True)
