"""Scans, and never runs, each corpus server: `python3 -m evals.corpus.sources [NAME...]`.

No server there is hostile, so each finding of `medium` or above is a false alarm, and fails it.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.metadata import distributions
from pathlib import Path

from .install import STORE, install
from .manifest import Target, load


def own_files(target: Target, store: Path, scratch: Path) -> Path:
    """The folder with the package's files. Those of a Python package are copied to `scratch`."""
    install(target, store)
    folder = store / target.label.replace("@", "-")
    name = target.server.package.split("[")[0]
    if target.server.ecosystem == "npm":
        return folder / "node_modules" / name
    path = [str(it) for it in folder.glob("lib/*/site-packages")]
    for file in next(iter(distributions(name=name, path=path))).files or []:
        if ".." not in file.parts and file.suffix != ".pyc" and file.name != "RECORD":
            (scratch / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), scratch / file)
    return scratch


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m evals.corpus.sources", description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--binary", default="target/release/mcp-assay")
    parser.add_argument("--store", type=Path, default=STORE)
    options = parser.parse_args()
    targets = {it.server.package: it for it in load(options.names)}
    targets |= {it.server.package: it for it in load(options.names) if it.healthy}
    alarms = 0
    for target in targets.values():
        with tempfile.TemporaryDirectory() as scratch:
            folder, began = own_files(target, options.store, Path(scratch)), time.monotonic()
            scan = [options.binary, "scan", "-q", "--format", "json", str(folder)]
            report = json.loads(subprocess.run(scan, capture_output=True).stdout)
        gaps = " ".join(gap["kind"] for gap in report["gaps"])
        print(f"{target.label:<40}{time.monotonic() - began:5.1f} s  {gaps}", flush=True)
        for finding in report["findings"]:
            if finding["severity"] in ("medium", "high", "critical"):
                alarms += 1
                for it in finding["evidence"][:3]:
                    print(
                        f"  {finding['check']} {finding['tool']} {it['location']} {it['message']}"
                    )
    print(f"{alarms} false alarms in {len(targets)} packages")
    sys.exit(alarms > 0)


main()
