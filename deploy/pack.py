"""Packs a binary that was built on this machine as a wheel and as npm packages.

Usage: pack.py BINARY OUT. Needs npm, and the Python package `wheel`.
"""

import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NAME = "mcp-assay"
SUMMARY = "A security auditor for MCP servers that runs them in a sandbox full of decoys"
LICENSE = "MIT OR Apache-2.0"
LICENSE_FILES = ["LICENSE-APACHE", "LICENSE-MIT"]
# Each system as Python calls it: npm's name for it, and the wheel's platform tag.
SYSTEMS = {
    ("linux", "x86_64"): ("linux-x64", "manylinux_{glibc}_x86_64"),
    ("linux", "aarch64"): ("linux-arm64", "manylinux_{glibc}_aarch64"),
    ("darwin", "x86_64"): ("darwin-x64", "macosx_11_0_x86_64"),
    ("darwin", "arm64"): ("darwin-arm64", "macosx_11_0_arm64"),
}


def oldest_glibc(binary: Path) -> str:
    """The newest version among the symbols that it takes from the C library, as in `2_34`."""
    minors = re.findall(rb"\0GLIBC_2\.(\d+)(?=[.\0])", binary.read_bytes())
    return f"2_{max(map(int, minors), default=17)}"


def copy(source: Path, folder: Path, name: str | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder / (name or source.name))


def pack_wheel(binary: Path, version: str, tag: str, out: Path) -> None:
    stem = f"{NAME.replace('-', '_')}-{version}"
    headers = ["Metadata-Version: 2.4", f"Name: {NAME}", f"Version: {version}"]
    headers += [f"Summary: {SUMMARY}", f"License-Expression: {LICENSE}"]
    headers += [f"License-File: {name}" for name in LICENSE_FILES]
    headers += ["Description-Content-Type: text/markdown"]
    with tempfile.TemporaryDirectory() as folder:
        about = Path(folder, f"{stem}.dist-info")
        copy(binary, Path(folder, f"{stem}.data/scripts"), NAME)
        for name in LICENSE_FILES:
            copy(ROOT / name, about / "licenses")
        readme = (ROOT / "README.md").read_text("utf-8")
        (about / "METADATA").write_text("\n".join([*headers, "", readme]), "utf-8")
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: {NAME}\nRoot-Is-Purelib: false\nTag: py3-none-{tag}\n"
        )
        subprocess.run([sys.executable, "-m", "wheel", "pack", "-d", out, folder], check=True)


def pack_npm(fields: dict[str, Any], program: Path, name: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        copy(program, Path(folder), name)
        for each in ["README.md", *LICENSE_FILES]:
            copy(ROOT / each, Path(folder))
        manifest = {**fields, "description": SUMMARY, "license": LICENSE}
        Path(folder, "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
        subprocess.run(["npm", "pack", "--silent", "--pack-destination", out, folder], check=True)


def main(binary: Path, out: Path) -> None:
    here = (sys.platform, platform.machine())
    if here not in SYSTEMS:
        sys.exit(f"there is no package for {' on '.join(here)}; use `cargo install`")
    system, tag = SYSTEMS[here]
    version = subprocess.check_output([binary, "--version"], text=True).split()[-1]
    out.mkdir(parents=True, exist_ok=True)
    pack_wheel(binary, version, tag.format(glibc=oldest_glibc(binary)), out)

    # npm installs the one optional dependency that fits, so no install script is needed.
    os, cpu = system.split("-")
    fits = {"os": [os], "cpu": [cpu], **({"libc": ["glibc"]} if os == "linux" else {})}
    pack_npm({"name": f"@{NAME}/{system}", "version": version, **fits}, binary, NAME, out)
    binaries = {f"@{NAME}/{each}": version for each, _ in SYSTEMS.values()}
    fields = {"name": NAME, "version": version, "bin": {NAME: "start.cjs"}}
    pack_npm(
        {**fields, "optionalDependencies": binaries}, ROOT / "deploy/start.cjs", "start.cjs", out
    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
