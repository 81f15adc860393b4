"""Runs many WASI targets as one fleet, kills the run midway, and resumes it."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from .common import parser, report_files, require, write_wasi_list

ALLOWED_GROWTH = 1.2


def resident_megabytes(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def watch(command: list[str], out: Path, kill_at: int | None) -> tuple[list[float], str]:
    """Gives the memory at each sample, and what the run printed."""
    samples: list[float] = []
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stderr=log) as process:
        while process.poll() is None:
            samples.append(resident_megabytes(process.pid))
            if kill_at is not None and len(report_files(out)) >= kill_at:
                process.kill()
            time.sleep(1)
        log.seek(0)
        return samples, log.read()


def identities(out: Path) -> dict[str, tuple[int, int]]:
    return {path.name: (path.stat().st_ino, path.stat().st_mtime_ns) for path in report_files(out)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--count", type=int, default=10_000)
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        targets, out = write_wasi_list(Path(scratch), options.count), Path(scratch) / "out"
        command = [str(options.binary), "fleet", "run", str(targets), "--out", str(out)]
        began = time.monotonic()
        first, _ = watch(command, out, options.count // 2)
        before = identities(out)
        second, log = watch(command, out, None)
        after, seconds = identities(out), time.monotonic() - began

    print(f"{options.count} targets in {seconds:.0f} s; killed after {len(before)}")
    summary = f"{options.count - len(before)} audited, {len(before)} unchanged, 0 could not"
    require(0 < len(before) < options.count and summary in log, f"the rerun says: {summary}")
    require(len(after) == options.count, "every target has one report")
    require(before.items() <= after.items(), "no finished report was written again")
    for name, samples in [("first run", first), ("rerun", second)]:
        quarter = len(samples) // 4
        early, late = max(samples[quarter : 2 * quarter]), max(samples[3 * quarter :])
        figures = f"{early:.0f} MB in its second quarter, {late:.0f} MB in its last"
        require(late <= early * ALLOWED_GROWTH, f"the memory of the {name} is flat: {figures}")


if __name__ == "__main__":
    main()
