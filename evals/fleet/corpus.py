"""Audits the real corpus as one fleet, and compares its findings with those of single runs."""

import json
import os
import shlex
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..corpus.audit import arguments, audit, environment
from ..corpus.fixture import fixture
from ..corpus.install import STORE, install
from ..corpus.manifest import load
from .common import parser, report_files, require

REGISTRY_SIZE = 25_000


def findings(report: dict[str, Any]) -> set[str]:
    keys = ("check", "tool", "parameter", "severity", "confidence")
    return {" ".join(each.get(key) or "-" for key in keys) for each in report["findings"]}


def main() -> None:
    options_parser = parser(__doc__)
    add = options_parser.add_argument
    add("select", nargs="*", help="as for evals.corpus")
    add("--store", type=Path, default=STORE)
    add("--sandbox", default="auto")
    add("--seed", default="0")
    add("--jobs", type=int, default=os.cpu_count())
    add("--reports", type=Path, help="single runs that evals.corpus kept; the rest are made")
    add("--out", type=Path, help="keep the fleet's reports in this new folder")
    options = options_parser.parse_args()
    # The other set needs runtimes of its own, which one fleet cannot have.
    targets = load(options.select or ["flawed", "healthy"])
    flags = ["--sandbox", options.sandbox, "--seed", options.seed]

    with tempfile.TemporaryDirectory() as scratch, ExitStack() as fixtures:
        folder, lines, singles = Path(scratch), [], {}
        for target in targets:
            program = install(target, options.store.resolve())
            single = (options.reports or folder) / f"{target.label}-{options.seed}.json"
            if not single.exists():
                audit([str(options.binary), "run", *flags], target, options.store.resolve(), single)
            singles[target.label] = findings(json.loads(single.read_bytes()))
            own = Path(tempfile.mkdtemp(dir=folder))
            start = fixtures.enter_context(fixture(target.server, own))
            lines.append(shlex.join(["--name", target.label, *arguments(target, program, start)]))
        (folder / "targets.txt").write_text("\n".join(lines))

        out = options.out or folder / "out"
        # --active concerns only the servers that are given a real database.
        flags += ["--active", "--jobs", str(options.jobs), "--out", str(out)]
        command = [options.binary, "fleet", "run", folder / "targets.txt", *flags]
        began = time.monotonic()
        subprocess.run(command, env=environment(targets), check=True)
        seconds = time.monotonic() - began
        reports = [json.loads(path.read_bytes()) for path in report_files(out)]

    rate = len(targets) / (seconds / 3600) / options.jobs
    print(f"{len(targets)} servers in {seconds:.0f} s, {options.jobs} at a time")
    print(
        f"{rate:.0f} an hour per job; {REGISTRY_SIZE:,} take {REGISTRY_SIZE / rate:.0f} job-hours"
    )
    fleet = {report["listing"]["name"]: findings(report) for report in reports}
    for label, alone in singles.items():
        for finding in sorted(alone ^ fleet[label]):
            print(f"{label}: only {'alone' if finding in alone else 'in the fleet'}: {finding}")
    count = sum(map(len, singles.values()))
    require(fleet == singles, f"the fleet has the same {count} findings as the single runs")


if __name__ == "__main__":
    main()
