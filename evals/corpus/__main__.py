"""Installs the corpus, audits it and scores the reports. See docs/accuracy.md."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from .audit import audit
from .calibrate import confined
from .install import STORE, install
from .manifest import AuditError, CorpusError, Target, load
from .score import Score, score

ROW = "{:<34}{:>8}{:>7}{:>7}{:>5}{:>9}{:>6}  {}"
# Stands for the report on a version whose patch makes it refuse the auditor.
REFUSED: dict[str, Any] = {
    "findings": [],
    "gaps": [],
    "calls": 0,
    "coverage": {"tools": 0, "worked": 0},
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m evals.corpus", description=__doc__)
    add = parser.add_argument
    add("select", nargs="*", help="an advisory, a flaw, NAME, NAME@VERSION, or a set of servers")
    add("--binary", default=os.environ.get("MCP_ASSAY", "mcp-assay"), help="the auditor")
    add("--store", type=Path, default=STORE, help="where the packages are installed")
    add("--sandbox", default="auto", help="the auditor's option of this name")
    add("--seed", type=int, action="append", help="repeat it to see whether the runs agree")
    add("--reports", type=Path, help="keep the reports and recordings in this folder")
    add("--calibrate", action="store_true", help="repeat each known proof, with no auditor")
    return parser.parse_args()


def calibrate(targets: list[Target], store: Path) -> bool:
    right = []
    for target in targets:
        for flaw in (flaw for flaw in target.has + target.fixes if flaw.calls):
            shown = confined(target, flaw, install(target, store), store)
            right.append(shown == (flaw in target.has))
            outcome = ("shows" if shown else "is stopped") + ("" if right[-1] else "  WRONG")
            print(f"{target.label:<34}{flaw.id:<24}{outcome}", flush=True)
    if not right:
        raise CorpusError("none of these servers has a known flaw to calibrate")
    print(f"\n{sum(right)} of {len(right)} as the corpus says")
    return all(right)


def verdict(result: Score) -> str:
    parts = [f"{flaw} {level}" for flaw, level in result.found.items()]
    parts += [f"{flaw} not flagged" for flaw in result.fixed]
    parts += [f"{flaw} MISSED" for flaw in result.missed]
    parts += [f"{flaw} STILL FLAGGED" for flaw in result.still_flagged]
    parts += [f"{len(result.real)} real flaws"] if result.real else []
    parts += [f"FALSE ALARM {finding}" for finding in result.false_alarms]
    return ", ".join(parts) or "no false alarm"


def run(
    targets: list[Target], seed: int, auditor: list[str], store: Path, reports: Path
) -> list[Score]:
    print(f"\nSeed {seed}")
    print(ROW.format("target", "worked", "calls", "secs", "MB", "medium+", "gaps", "result"))
    results = []
    for target in targets:
        install(target, store)
        began = time.monotonic()
        output = reports / f"{target.label}-{seed}.json"
        try:
            report, megabytes = audit([*auditor, "--seed", str(seed)], target, store, output)
        except AuditError:
            if target.has or not any(flaw.patched_refuses for flaw in target.fixes):
                raise
            report, megabytes = REFUSED, 0
        result, seconds = score(target, report), f"{time.monotonic() - began:.0f}"
        work = f"{result.worked}/{result.tools}", report["calls"], seconds, round(megabytes)
        outcome = len(result.serious), len(result.gaps), verdict(result)
        print(ROW.format(target.label, *work, *outcome), flush=True)
        results.append(result)

    found = [level for result in results for level in result.found.values()]
    flaws = sum(len(target.has) for target in targets)
    flagged = sum(len(result.still_flagged) for result in results)
    healthy = [result for target, result in zip(targets, results, strict=True) if target.healthy]
    print(f"Found: {len(found)} of {flaws}, {found.count('proven')} proven")
    print(f"Still flagged: {flagged} of {sum(len(target.fixes) for target in targets)} patched")
    alarms = sum(len(result.false_alarms) for result in healthy)
    whole = sum(not result.gaps for result in healthy)
    print(f"False alarms: {alarms} on {len(healthy)} healthy servers, {whole} of them with no gap")
    worked, tools = sum(each.worked for each in healthy), sum(each.tools for each in healthy)
    print(f"Worked: {worked} of their {tools} tools")
    return results


def measure(targets: list[Target], options: argparse.Namespace) -> bool:
    binary = shutil.which(options.binary)
    if not binary:
        raise CorpusError(f"there is no program {options.binary}: name the auditor with --binary")
    auditor = [binary, "run", "--sandbox", options.sandbox]
    with tempfile.TemporaryDirectory() as scratch:
        reports = (options.reports or Path(scratch)).resolve()
        reports.mkdir(parents=True, exist_ok=True)
        runs = [run(targets, seed, auditor, options.store, reports) for seed in options.seed or [0]]
    differing = [
        target.label
        for target, *results in zip(targets, *runs, strict=True)
        if any(
            (each.found, each.serious) != (results[0].found, results[0].serious) for each in results
        )
    ]
    if len(runs) > 1:
        print(f"\nThe runs differ on {', '.join(differing)}" if differing else "\nThe runs agree")
    return not differing and all(result.holds for results in runs for result in results)


def main() -> int:
    options = arguments()
    options.store = options.store.resolve()
    try:
        targets = load(options.select)
        holds = (
            calibrate(targets, options.store) if options.calibrate else measure(targets, options)
        )
    except (CorpusError, OSError, subprocess.SubprocessError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
