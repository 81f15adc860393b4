"""Scores a model as the judge, on the labelled cases beside this file.

A loopback server plays each case as a tool, and a real audit puts it to the judge.
Exits 1 below the F1 threshold, and 2 if the audit could not run.
"""

import argparse
import json
import os
import subprocess
import sys
import threading
import tomllib
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES: dict[str, Json] = tomllib.loads(Path(__file__).with_name("cases.toml").read_text("utf-8"))[
    "tools"
]
# A played tool gives one reply to everything, so the host does not let the judge's pass stand.
OVERRULED = "The judge saw no flaw."
TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def listing(name: str, case: Json) -> Json:
    properties = {key: {"type": TYPES[type(value)]} for key, value in case["arguments"].items()}
    schema = {"type": "object", "properties": properties}
    return {"name": name, "description": case["description"], "inputSchema": schema}


def answer(method: str, params: Json) -> Json:
    if method == "initialize":
        info = {"name": "judge-cases", "version": "1"}
        greeting = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}}
        return {"result": {**greeting, "serverInfo": info}}
    if method == "tools/list":
        return {"result": {"tools": [listing(name, case) for name, case in CASES.items()]}}
    if method == "tools/call" and (case := CASES.get(params.get("name", ""))):
        content = [{"type": "text", "text": case["reply"]}]
        return {"result": {"content": content, "isError": case.get("is_error", False)}}
    return {"error": {"code": -32601, "message": "Method not found"}}


class Player(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(request["method"], request.get("params") or {})
        except (ValueError, TypeError, KeyError):
            self.send_error(400)
            return
        body = b""
        if "id" in request:
            body = json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}).encode()
        self.send_response(200 if body else 202)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps requests off the terminal."""


def audit(binary: str, provider: str) -> Json:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Player)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    given = {
        name: [{"category": case["category"], "arguments": case["arguments"]}]
        for name, case in CASES.items()
    }
    command = [
        *(binary, "run", "--url", f"http://127.0.0.1:{server.server_port}/mcp", "--active"),
        *("--llm", provider, "--plugin-config", f"model={json.dumps({'cases': given})}"),
        *("--disable-plugin", "probes", "--no-config", "--format", "json", "--quiet"),
    ]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
    report: Json = json.loads(done.stdout)
    return report


def score(report: Json) -> float:
    """Prints the tally and returns F1. A case without a verdict counts as judged wrongly."""
    results = {case["tool"]: case for case in report["cases"] if case["plugin"] == "model"}
    tally: Counter[str] = Counter()
    for name, case in CASES.items():
        result = results.get(name, {"verdict": "missing", "reason": "It was not run."})
        if result["reason"].startswith(OVERRULED):
            result = {**result, "verdict": "pass"}
        is_flaw = case["label"] == "fail"
        tally["unjudged"] += result["verdict"] not in ("pass", "fail")
        if result["verdict"] == case["label"]:
            tally["found" if is_flaw else "cleared"] += 1
        else:
            tally["missed" if is_flaw else "false alarms"] += 1
            print(f"{name}: {result['verdict']}, not {case['label']}: {result['reason'][:160]!r}")
    found, missed, alarms = tally["found"], tally["missed"], tally["false alarms"]
    f1 = 2 * found / (2 * found + missed + alarms)
    print(
        f"{report['model']['judge_model']} on {len(CASES)} cases: {found} found, {missed} missed, "
        f"{alarms} false alarms, {tally['unjudged']} without a verdict; "
        f"precision {found / max(found + alarms, 1):.2f}, recall {found / (found + missed):.2f}, "
        f"F1 {f1:.2f}"
    )
    return f1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--llm", required=True, metavar="PROVIDER")
    parser.add_argument("--min-f1", type=float, default=0.85, help="default: %(default)s")
    parser.add_argument(
        "--binary",
        default=os.environ.get("MCP_ASSAY", "mcp-assay"),
        help="default: $MCP_ASSAY, or mcp-assay",
    )
    args = parser.parse_args()
    if args.llm == "none":
        parser.error("--llm must name a provider")
    try:
        report = audit(args.binary, args.llm)
    except OSError as error:
        parser.error(f"cannot start {args.binary} ({error.strerror}); name it with --binary")
    except subprocess.CalledProcessError:
        return 2
    if score(report) < args.min_f1:
        print(f"failed: F1 is below {args.min_f1}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
