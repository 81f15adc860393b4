"""Packs a binary as a wheel and as npm packages.

Usage: pack.py BINARY OUT [SYSTEM]. Needs npm, and the Python package `wheel`. SYSTEM, such as
win32-x64, is for a binary that was built for another system than this one.
"""

import json
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NAME = "mcp-assay"
SUMMARY = "A security auditor for MCP servers that runs them in a sandbox full of decoys"
LICENSE = "MIT OR Apache-2.0"
LICENSE_FILES = ["LICENSE-APACHE", "LICENSE-MIT"]
# Each system as npm calls it, and the wheel's platform tag.
SYSTEMS = {
    "linux-x64": "manylinux_{glibc}_x86_64",
    "linux-arm64": "manylinux_{glibc}_aarch64",
    "darwin-x64": "macosx_11_0_x86_64",
    "darwin-arm64": "macosx_11_0_arm64",
    "win32-x64": "win_amd64",
}
# Python's names for a processor, where npm has another.
PROCESSORS = {"x86_64": "x64", "AMD64": "x64", "aarch64": "arm64"}


def oldest_glibc(binary: Path) -> str:
    """The newest version among the symbols that it takes from the C library, as in `2_34`."""
    minors = re.findall(rb"\0GLIBC_2\.(\d+)(?=[.\0])", binary.read_bytes())
    return f"2_{max(map(int, minors), default=17)}"


def copy(source: Path, folder: Path, name: str | None = None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, folder / (name or source.name))


def pack_wheel(binary: Path, command: str, version: str, tag: str, out: Path) -> None:
    stem = f"{NAME.replace('-', '_')}-{version}"
    headers = ["Metadata-Version: 2.4", f"Name: {NAME}", f"Version: {version}"]
    headers += [f"Summary: {SUMMARY}", f"License-Expression: {LICENSE}"]
    headers += [f"License-File: {name}" for name in LICENSE_FILES]
    headers += ["Description-Content-Type: text/markdown"]
    with tempfile.TemporaryDirectory() as folder:
        about = Path(folder, f"{stem}.dist-info")
        copy(binary, Path(folder, f"{stem}.data/scripts"), command)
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
        # On Windows it is `npm.cmd`, which only a search finds.
        npm = shutil.which("npm") or "npm"
        subprocess.run([npm, "pack", "--silent", "--pack-destination", out, folder], check=True)


def this_system() -> str:
    return f"{sys.platform}-{PROCESSORS.get(platform.machine(), platform.machine())}"


def main(binary: Path, out: Path, system: str) -> None:
    if system not in SYSTEMS:
        sys.exit(f"there is no package for {system}, only for {', '.join(SYSTEMS)}")
    os, cpu = system.split("-")
    command = f"{NAME}.exe" if os == "win32" else NAME
    workspace = tomllib.loads((ROOT / "Cargo.toml").read_text("utf-8"))["workspace"]
    version = workspace["package"]["version"]
    out.mkdir(parents=True, exist_ok=True)
    pack_wheel(binary, command, version, SYSTEMS[system].format(glibc=oldest_glibc(binary)), out)

    # npm installs the one optional dependency that fits, so no install script is needed.
    fits = {"os": [os], "cpu": [cpu], **({"libc": ["glibc"]} if os == "linux" else {})}
    pack_npm({"name": f"@{NAME}/{system}", "version": version, **fits}, binary, command, out)
    binaries = {f"@{NAME}/{each}": version for each in SYSTEMS}
    fields = {"name": NAME, "version": version, "bin": {NAME: "start.cjs"}}
    pack_npm(
        {**fields, "optionalDependencies": binaries}, ROOT / "deploy/start.cjs", "start.cjs", out
    )


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    chosen = sys.argv[3] if len(sys.argv) == 4 else this_system()
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve(), chosen)
