"""Times `mcp-assay scan` on 10 MB of real source: `python3 -m evals.speed.scan [FOLDER...]`.

Up to half is JavaScript and the rest Python, by default from npm and the standard library.
"""

import argparse
import hashlib
import json
import os
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .timing import medians, memory_of, run

TOTAL_BYTES = 10 << 20
TARGET_SECONDS = 2.0
# The scanner spends less time on these, which would flatter it.
SAMPLES = ("test", "example", "fixture", "mock", "sample", "template", "spec")


def sources(folders: list[Path], suffix: str) -> Iterator[bytes]:
    for path in sorted(path for folder in folders for path in folder.rglob(f"*{suffix}")):
        if path.is_file() and not any(word in path.name for word in SAMPLES):
            content = path.read_bytes()
            if content.isascii() and 0 < len(content) < 200 * content.count(b"\n"):
                yield content


def gather(folders: list[Path], target: Path) -> int:
    count = size = 0
    for suffix, limit in [(".js", TOTAL_BYTES // 2), (".py", TOTAL_BYTES)]:
        for content in sources(folders, suffix):
            if size >= limit:
                break
            (target / f"file{count}{suffix}").write_bytes(content)
            count, size = count + 1, size + len(content)
    if size < TOTAL_BYTES:
        sys.exit(f"error: there are only {size} bytes of source; name more folders")
    return count


def main() -> None:
    npm = Path(shutil.which("npm") or "npm").resolve().parent.parent
    library = Path(sysconfig.get_path("stdlib"))
    parser = argparse.ArgumentParser(prog="python3 -m evals.speed.scan", description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[npm, library])
    parser.add_argument("--binary", default="target/release/mcp-assay")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        large, small = Path(scratch, "large"), Path(scratch, "small.py")
        large.mkdir()
        small.write_text("pass\n")
        count = gather(options.folders, large)
        env = {**os.environ, "MCP_ASSAY_CACHE_DIR": f"{scratch}/cache"}
        scan = [options.binary, "scan", "--format", "json"]
        # This also compiles the plugins, which happens once on a user's machine.
        if gaps := json.loads(run([*scan, str(large)], env))["gaps"]:
            sys.exit(f"error: not everything was scanned: {gaps}")
        times = medians(
            {
                "scan of 10 MB": lambda: run([*scan, str(large)], env),
                "scan of one line": lambda: run([*scan, str(small)], env),
                "reading and hashing": lambda: [
                    hashlib.sha256(path.read_bytes()) for path in large.iterdir()
                ],
            },
            options.rounds,
        )
        before = os.times()
        peak = memory_of([*scan, str(large)], env)
        after = os.times()
    processor = sum(after[2:4]) - sum(before[2:4])
    for name, seconds in times.items():
        print(f"{name:<22}{seconds:6.2f} s {seconds / times['reading and hashing']:6.1f}x")
    print(f"{count} files, {processor:.2f} s of processor time, {peak:.0f} MB of memory at most")
    if times["scan of 10 MB"] >= TARGET_SECONDS:
        sys.exit(f"slower than the target of {TARGET_SECONDS:.0f} s")


main()
