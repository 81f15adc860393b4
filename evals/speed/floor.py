"""A bare client that replays the calls of a recording."""

import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

GREETING = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "floor", "version": "1"},
}


# Seconds spent waiting for the server, by what it was doing.
Profile = dict[str, float]
PARTS = ("start", "calls", "exit")


@dataclass
class Recording:
    calls: list[tuple[str, Any]]
    starts: int
    profile: Profile


def read_recording(path: Path) -> Recording:
    lines = [json.loads(line) for line in path.read_text().splitlines()[1:]]
    exchanges = [each for line in lines for each in line["job"]["exchanges"]]
    exchanges.sort(key=lambda exchange: exchange["id"])
    sent = [each["request"] for each in exchanges if each["reply"]["kind"] in ("result", "error")]
    profile = dict.fromkeys(PARTS, 0.0)
    for each in exchanges:
        part, seconds = each["request"].get("name"), each["micros"] / 1e6
        if each["request"]["kind"] == "rpc":
            profile["calls"] += seconds
        elif part in profile:
            # Copies of a server start side by side, and end so.
            profile[part] = max(profile[part], seconds)
    return Recording(
        calls=[(each["method"], each["params"]) for each in sent if each["kind"] == "rpc"],
        starts=sum(each.get("name") == "start" for each in sent),
        profile=profile,
    )


def _send(stdin: IO[bytes], **message: Any) -> None:
    stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    stdin.flush()


def replay(command: list[str], env: dict[str, str], calls: list[tuple[str, Any]]) -> Profile:
    """Starts the server once, and waits for each reply before the next call."""
    pipe, quiet, times = subprocess.PIPE, subprocess.DEVNULL, [time.perf_counter()]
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
            if number == 1:
                times.append(time.perf_counter())
        times.append(time.perf_counter())
    times.append(time.perf_counter())
    return {part: times[index + 1] - times[index] for index, part in enumerate(PARTS)}
