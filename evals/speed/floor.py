"""A bare client that replays the calls of a recording."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "floor", "version": "1"},
}


@dataclass
class Recording:
    calls: list[tuple[str, Any]]
    starts: int
    # Starting, answering and ending, with the engine's work on each.
    server_seconds: float


def read_recording(path: Path) -> Recording:
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    exchanges = [each for line in lines for each in line["job"]["exchanges"]]
    exchanges.sort(key=lambda exchange: exchange["id"])
    sent = [each["request"] for each in exchanges if each["reply"]["kind"] in ("result", "error")]
    own = [each for each in exchanges if each["request"]["kind"] in ("rpc", "raw", "phase")]
    return Recording(
        calls=[(each["method"], each["params"]) for each in sent if each["kind"] == "rpc"],
        starts=sum(each.get("name") == "start" for each in sent),
        server_seconds=sum(each["micros"] for each in own) / 1e6,
    )


def _send(stdin: IO[bytes], **message: Any) -> None:
    stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    stdin.flush()


def replay(command: list[str], env: dict[str, str], calls: list[tuple[str, Any]]) -> None:
    """Starts the server once, and waits for each reply before the next call."""
    pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(command, env=env, stdin=pipe, stdout=pipe, stderr=quiet) as server:
        assert server.stdin and server.stdout
        for number, (method, params) in enumerate(
            [("initialize", GREETING), ("tools/list", {}), *calls]
        ):
            _send(server.stdin, id=number, method=method, params=params or {})
            while (reply := json.loads(server.stdout.readline())).get(
                "id"
            ) != number or "method" in reply:
                continue
            if method == "initialize":
                _send(server.stdin, method="notifications/initialized")
