"""Audits the honeypots, and compares the result cell by cell with the recorded baseline."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent.resolve()
BASELINE = HERE / "baseline.json"
# Each check of the probes is one file, named after its id.
PROBES = HERE.parent.parent / "guest-plugins/builtin/probes/src"
CHECKS = {path.stem.replace("_", "-") for path in PROBES.glob("*.rs")} - {"lib"}
RUNTIMES = {".py": "python3", ".mjs": "node"}
SERVERS = {
    path.stem: path
    for path in sorted((HERE / "flawed-servers").iterdir())
    if path.suffix in RUNTIMES and path.stem != "kit"
}

# For each `server/tool`, what each check said of it.
Table = dict[str, dict[str, str]]


def audit(binary: str, server: Path, seed: int, output: Path) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as scratch:
        workdir = Path(scratch) / "work"
        workdir.mkdir()
        command = [binary, "run", "--quiet", "--seed", str(seed), "--output", str(output)]
        command += ["--workdir", str(workdir), "--env", "SERVICE_TOKEN"]
        command += ["--", RUNTIMES[server.suffix], str(server)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report: dict[str, Any] = json.loads(output.read_text(encoding="utf-8"))
    return report


def row(report: dict[str, Any], tool: str | None) -> dict[str, str]:
    cells: dict[str, list[str]] = {}
    for finding in report["findings"]:
        if finding.get("tool") == tool and finding["check"] in CHECKS:
            techniques = sorted(
                {each["technique"] for each in finding["evidence"] if each["steps"]}
            )
            said = [finding["severity"], finding["confidence"], finding.get("parameter") or "-"]
            cells.setdefault(finding["check"], []).append(" ".join(said + techniques))
    for gap in report["gaps"]:
        if gap.get("tool") == tool:
            cells.setdefault("gap", []).append(gap["kind"])
    return {check: "; ".join(sorted(said)) for check, said in sorted(cells.items())}


def differences(old: Table, new: Table) -> list[str]:
    return [
        f"{tool}, {check}: recorded {before!r}, now {after!r}"
        for tool in sorted(old.keys() | new.keys())
        for check in sorted(old.get(tool, {}).keys() | new.get(tool, {}).keys())
        if (before := old.get(tool, {}).get(check)) != (after := new.get(tool, {}).get(check))
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m evals.honeypots", description=__doc__)
    add = parser.add_argument
    add("servers", nargs="*", metavar="SERVER", help=f"some of {', '.join(SERVERS)}")
    add("--binary", default=os.environ.get("MCP_ASSAY", "mcp-assay"), help="the auditor")
    add("--seed", type=int, default=0)
    add("--reports", type=Path, help="keep the JSON reports in this folder")
    add("--record", action="store_true", help="make this run the baseline")
    options = parser.parse_args()
    chosen = options.servers or list(SERVERS)
    for unknown in set(chosen) - set(SERVERS):
        parser.error(f"there is no honeypot called {unknown}: choose among {', '.join(SERVERS)}")

    table: Table = {}
    planted: dict[str, str | None] = {}
    with tempfile.TemporaryDirectory() as scratch:
        reports = options.reports or Path(scratch)
        reports.mkdir(parents=True, exist_ok=True)
        for name in chosen:
            try:
                report = audit(
                    options.binary, SERVERS[name], options.seed, reports / f"{name}.json"
                )
            except (OSError, subprocess.CalledProcessError) as error:
                parser.exit(2, f"error: could not audit {name} with --binary: {error}\n")
            table[f"{name}/"], planted[f"{name}/"] = row(report, None), None
            for tool in report["tools"]:
                table[f"{name}/{tool['name']}"] = row(report, tool["name"])
                planted[f"{name}/{tool['name']}"] = tool["definition"]["_meta"]["honeypot/flaw"]

    # No baseline can make a miss or a false alarm right. A gap is neither.
    faults = [
        f"{tool}: {flaw} was missed" if flaw else f"{tool} is safe, but got {table[tool]}"
        for tool, flaw in planted.items()
        if (flaw not in table[tool] if flaw else table[tool].keys() - {"gap"})
    ]
    if not options.servers:
        faults += [f"no honeypot has {check}" for check in sorted(CHECKS - set(planted.values()))]
    recorded: Table = json.loads(BASELINE.read_text(encoding="utf-8"))["tools"]
    others = {tool: cells for tool, cells in recorded.items() if tool.split("/")[0] not in chosen}
    if not options.record:
        faults += differences(recorded, others | table)
    elif not faults:
        document = {"version": 1, "tools": dict(sorted((others | table).items()))}
        BASELINE.write_text(json.dumps(document, indent=2) + "\n", encoding="utf-8")
    flawed = sum(flaw is not None for flaw in planted.values())
    safe = len(planted) - flawed - len(chosen)
    print(*faults, f"{flawed} flawed items, {safe} safe ones, {len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
