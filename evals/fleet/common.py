"""What the fleet measurements share."""

import argparse
import json
import shutil
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parents[2]


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    default = REPOSITORY / "target/release/mcp-assay"
    made.add_argument("--binary", type=lambda text: Path(text).resolve(), default=default)
    return made


def write_wasi_list(folder: Path, count: int) -> Path:
    """Lists `count` targets, each the demo server with a flawed or a safe tool."""
    shutil.copy(REPOSITORY / "sandbox/wasi/demo.wasm", folder / "notes.wasm")
    tools = ["read_note", "read_attachment", "server_status", "server_settings"]
    lines = [f"--name server-{n} --tools {tools[n % len(tools)]} notes.wasm" for n in range(count)]
    path = folder / "targets.txt"
    path.write_text("\n".join(lines) + "\n")
    return path


def report_files(out: Path) -> list[Path]:
    return sorted((out / "reports").glob("[!.]*.json"))


def outcome(report: dict[str, Any]) -> dict[str, Any]:
    """The part of a report that must be the same wherever and however it was made."""
    keys = ("fingerprint", "check", "severity", "confidence")
    return {
        "findings": sorted([finding[key] for key in keys] for finding in report["findings"]),
        "gaps": sorted(gap["fingerprint"] for gap in report["gaps"]),
        "score": report["score"],
    }


def outcomes(out: Path) -> dict[str, dict[str, Any]]:
    reports = (json.loads(path.read_bytes()) for path in report_files(out))
    return {report["listing"]["name"]: outcome(report) for report in reports}


def require(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"FAILED: {what}")
    print(f"ok: {what}", flush=True)
