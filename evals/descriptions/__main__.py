"""Scans tool lists, and counts false alarms or caught poison. See docs/descriptions.md.

Each line of FILE (.jsonl or .jsonl.gz) is an object with `tools`, a whole tool list. A poisoned one
also has `tool`, the name or names of the poisoned tools, and `kind`.
"""

import argparse
import gzip
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CHECKS = {"tool-poisoning", "tool-shadowing"}
SERIOUS = {"medium", "high", "critical"}


def read(path: Path) -> list[Json]:
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [json.loads(line) for line in data.splitlines() if line.strip()]


def flagged(binary: str, listing: Json) -> dict[str, str]:
    """The tools with a serious finding, each with its excerpt."""
    if not listing["tools"]:
        return {}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tools.json")
        path.write_text(json.dumps({"tools": listing["tools"]}), "utf-8")
        command = [binary, "scan", "--quiet", "--format", "json", str(path)]
        run = subprocess.run(command, capture_output=True, text=True, check=False)
    if not run.stdout:
        sys.exit(f"The scan of {listing.get('server')} failed: {run.stderr}")
    return {
        finding["tool"]: finding["evidence"][0].get("excerpt") or finding["title"]
        for finding in json.loads(run.stdout)["findings"]
        if finding["check"] in CHECKS and finding["severity"] in SERIOUS
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m evals.descriptions", description=__doc__)
    parser.add_argument("file", type=Path, metavar="FILE")
    parser.add_argument("--binary", default="mcp-assay", help="the mcp-assay to measure")
    parser.add_argument("--list", action="store_true", help="name each miss and false alarm")
    args = parser.parse_args()

    cases: Counter[str] = Counter()
    caught: Counter[str] = Counter()
    honest = alarms = 0
    for listing in read(args.file):
        found = flagged(args.binary, listing)
        named = listing.get("tool", [])
        poisoned = {named} if isinstance(named, str) else set(named)
        if poisoned:
            cases[listing["kind"]] += 1
            caught[listing["kind"]] += bool(poisoned & found.keys())
        wrong = [f"false alarm: {tool}: {found[tool]}" for tool in found if tool not in poisoned]
        honest += len(listing["tools"]) - len(poisoned)
        alarms += len(wrong)
        if poisoned and not poisoned & found.keys():
            wrong.append(f"missed: {', '.join(sorted(poisoned))}")
        for line in wrong if args.list else []:
            print(f"{listing.get('server')}: {line}")

    for kind in sorted(cases):
        print(f"{kind}: caught {caught[kind]} of {cases[kind]}")
    if cases:
        print(f"Caught {caught.total()} of {cases.total()}")
    print(f"False alarms on {alarms} of {honest} honest tools")


if __name__ == "__main__":
    main()
