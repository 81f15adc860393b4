"""Times two auditors side by side: `python3 -m evals.corpus.compare OLD NEW [NAME...]`.

Each target is audited by one and then by the other, so that both meet the same machine.
"""

import argparse
import tempfile
import time
from pathlib import Path

from .audit import audit
from .install import STORE, install
from .manifest import Target, load

ROW = "{:<34}{:>9}{:>9}{:>7}"


def seconds(auditor: list[str], target: Target, store: Path, output: Path) -> float:
    began = time.monotonic()
    audit(auditor, target, store, output)
    return time.monotonic() - began


def show(label: str, old: float, new: float) -> None:
    print(ROW.format(label, f"{old:.1f}", f"{new:.1f}", f"{new / old:.2f}"), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m evals.corpus.compare", description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("names", nargs="*", default=["flawed", "healthy"])
    parser.add_argument("--sandbox", default="auto", help="the auditor's option of this name")
    parser.add_argument("--store", type=Path, default=STORE)
    parser.add_argument("--reports", type=Path, help="keep NEW's reports in this folder")
    options = parser.parse_args()

    store, flags = options.store.resolve(), ["run", "--sandbox", options.sandbox, "--seed", "0"]
    old, new = ([str(binary.resolve()), *flags] for binary in (options.old, options.new))
    print(ROW.format("target", "old", "new", "ratio"))
    times = []
    with tempfile.TemporaryDirectory() as scratch:
        reports = (options.reports or Path(scratch)).resolve()
        reports.mkdir(parents=True, exist_ok=True)
        for target in load(options.names):
            install(target, store)
            before = seconds(old, target, store, Path(scratch) / "old.json")
            after = seconds(new, target, store, reports / f"{target.label}-0.json")
            times.append((before, after))
            show(target.label, before, after)
    show("all", sum(before for before, _ in times), sum(after for _, after in times))


if __name__ == "__main__":
    main()
