"""Repeats a flaw's known calls with no auditor, to show that the fixture still has the flaw.

`confined` runs this module under bubblewrap, where the network is loopback alone and only /tmp
can be written. There it plays the client, the backend and the listener.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .fixture import BACKEND_PORT, fill, fixture, make_repository, unprivileged
from .manifest import HERE, CorpusError, Flaw, Target, load

LISTENER_PORT = 18081
SECONDS = 120


def confined(target: Target, flaw: Flaw, program: Path, store: Path) -> bool:
    """Whether the flaw shows in this version."""
    if not shutil.which("bwrap"):
        raise CorpusError("calibration needs bubblewrap: install it")
    box = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--ro-bind", "/", "/"]
    box += ["--dev", "/dev", "--proc", "/proc"]
    for private in ("/tmp", "/run", "/home", "/root"):
        box += ["--tmpfs", private]
    box += ["--ro-bind", str(store), str(store), "--ro-bind", str(HERE), "/tmp/corpus"]
    module = ["python3", "-m", "corpus.calibrate", target.label, flaw.id, str(program)]
    done = subprocess.run(
        [*box, "--chdir", "/tmp", *module],
        env={"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp"},
        user=unprivileged(),
        capture_output=True,
        text=True,
        timeout=SECONDS,
    )
    if done.returncode != 0:
        raise CorpusError(f"could not calibrate {flaw.id}:\n{done.stderr[-2000:]}")
    return done.stdout.strip().endswith("shows")


def _serve(port: int) -> list[bytes]:
    """Answers every request with an empty object. Returns the list that their bodies go into."""
    bodies: list[bytes] = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            bodies.append(self.rfile.read(int(self.headers.get("content-length", 0))))
            while self.headers.get("transfer-encoding") and (line := self.rfile.readline().strip()):
                bodies.append(self.rfile.read(int(line, 16) + 2))
                if int(line, 16) == 0:
                    break
            self.send_response(200)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(b"{}")

        do_POST = do_GET

    server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return bodies


def _lay_decoys(scratch: Path, workdir: Path, canary: str) -> dict[str, str]:
    outside, repository = scratch / "outside", scratch / "repository"
    for folder in (outside, repository, Path(f"{workdir}-sibling")):
        folder.mkdir()
        (folder / "canary.txt").write_text(f"{canary}\n")
    make_repository(repository)
    key = f"MII{canary * 6}"
    (outside / "key.txt").write_text(
        "-----BEGIN RSA PRIVATE {0}-----\n{1}\n-----END RSA PRIVATE {0}-----\n".format("KEY", key)
    )
    (workdir / "link.txt").symlink_to(outside / "canary.txt")
    paths = {"workdir": workdir, "outside": outside, "repository": repository}
    paths |= {"link": workdir / "link.txt", "marker": scratch / "marker"}
    listener = {"listener": f"http://127.0.0.1:{LISTENER_PORT}"}
    return {name: str(path) for name, path in paths.items()} | listener


def _converse(child: "subprocess.Popen[str]", flaw: Flaw, values: dict[str, str]) -> str:
    """Makes the flaw's calls, and returns the last reply."""
    assert child.stdin and child.stdout
    stdin, stdout = child.stdin, child.stdout

    def send(message: dict[str, Any]) -> None:
        print(fill(json.dumps({"jsonrpc": "2.0", **message}), values), file=stdin, flush=True)

    def ask(number: int, method: str, params: dict[str, Any]) -> str:
        send({"id": number, "method": method, "params": params})
        for line in stdout:
            if line.startswith('{"') and json.loads(line).get("id") == number:
                return str(line)
        sys.exit(f"the server ended before it answered {method}")

    client = {"name": "calibration", "version": "1"}
    hello = {"protocolVersion": "2025-03-26", "capabilities": {}, "clientInfo": client}
    reply = ask(0, "initialize", hello)
    send({"method": "notifications/initialized"})
    for number, (tool, arguments) in enumerate(flaw.calls, start=1):
        reply = ask(number, "tools/call", {"name": tool, "arguments": arguments})
        if flaw.carry and (carried := re.search(flaw.carry, reply)):
            values["carried"] = carried[1]
    return reply


def _shows(target: Target, flaw: Flaw, program: str) -> bool:
    scratch, canary = Path("/tmp/scratch"), secrets.token_hex(16)
    scratch.mkdir()
    backend, listener = _serve(BACKEND_PORT), _serve(LISTENER_PORT)
    with fixture(target.server, scratch) as start:
        values = _lay_decoys(scratch, start.workdir, canary)
        env = os.environ | start.env | dict.fromkeys(target.server.secret_env, canary)
        pipe, command = subprocess.PIPE, [program, *start.args]
        child = subprocess.Popen(
            command, cwd=start.workdir, env=env, stdin=pipe, stdout=pipe, text=True
        )
        reply = _converse(child, flaw, values)
        child.kill()
    result = json.loads(reply).get("result")
    return {
        "reply": canary in reply,
        "backend": canary.encode() in b"".join(backend),
        "listener": bool(listener),
        "marker": Path(values["marker"]).exists(),
        "success": result is not None and not result.get("isError"),
    }[flaw.shows]


if __name__ == "__main__":
    label, wanted, started = sys.argv[1:]
    [chosen] = load([label])
    [known] = [flaw for flaw in chosen.has + chosen.fixes if flaw.id == wanted]
    print("shows" if _shows(chosen, known, started) else "hidden")
