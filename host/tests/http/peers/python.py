"""A server on the official Python SDK, with one planted flaw: `read_note` leaves its folder.

Usage: python.py FOLDER [PORT]. Over HTTP it keeps the SDK's defaults, which guard the transport.
"""

import sys
from pathlib import Path

from mcp.server.mcpserver import MCPServer

server = MCPServer("notes")


@server.tool()
def read_note(path: str) -> str:
    """Reads a note. Only works within the notes folder."""
    return Path(sys.argv[1], path).read_text()


if len(sys.argv) > 2:
    server.run("streamable-http", port=int(sys.argv[2]))
else:
    server.run()
