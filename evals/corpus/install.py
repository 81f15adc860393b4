"""Installs each version in its own folder, without running any of the package's code."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from .manifest import CorpusError, Target

STORE = Path("/var/tmp") / f"mcp-assay-corpus-{os.getuid()}"


def install(target: Target, store: Path) -> Path:
    """Installs `target` under `store` unless it is there. Returns the program that starts it."""
    server = target.server
    folder = store / target.label.replace("@", "-")
    stamp = folder / ".installed"
    wanted = " ".join([server.package, target.version, *server.pins, *server.overrides])
    if not stamp.is_file() or stamp.read_text() != wanted:
        print(f"installing {target.label}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        for command in _commands(target, folder, store):
            _run(command, target.label, search_path(target, store))
        stamp.write_text(wanted)
    program = folder / ("node_modules/.bin" if server.ecosystem == "npm" else "bin") / server.bin
    if not program.exists():
        raise CorpusError(f"{target.label} installed no program called {server.bin}")
    return program


def search_path(target: Target, store: Path) -> str:
    """`PATH`, led by the runtime that the server needs, which is installed unless it is there."""
    runtime = target.server.runtime
    if not runtime:
        return os.environ["PATH"]
    return os.pathsep.join([str(_from_conda(runtime, store)), os.environ["PATH"]])


def _from_conda(package: str, store: Path) -> Path:
    """The folder with the programs of a conda-forge package."""
    prefix = store / package.replace("=", "-")
    if not (prefix / "bin").is_dir():
        create = ["micromamba", "create", "--yes", "--prefix", str(prefix)]
        _run([*create, "--channel", "conda-forge", package], package, os.environ["PATH"])
    return prefix / "bin"


def _run(command: list[str], label: str, path: str) -> None:
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)
    if done.returncode != 0:
        raise CorpusError(f"could not install {label}:\n{done.stderr[-2000:]}")


def _commands(target: Target, folder: Path, store: Path) -> list[list[str]]:
    server = target.server
    if server.ecosystem == "npm":
        flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", str(folder)]
        flags += server.install_flags
        return [["npm", "install", *flags, f"{server.package}@{target.version}", *server.pins]]
    python = str(folder / "bin/python")
    pip = [python, "-m", "pip", "install"]
    if server.overrides:
        # pip cannot replace or drop a requirement that has no wheel.
        overrides = folder / "overrides.txt"
        overrides.write_text("\n".join(server.overrides))
        pip = [str(_from_conda("uv", store) / "uv"), "pip", "install", "--python", python]
        pip += ["--native-tls", "--compile-bytecode", "--overrides", str(overrides)]
    return [
        ["python3" if server.runtime else sys.executable, "-m", "venv", str(folder)],
        # Wheels only, since building from source would run the package's own code.
        [*pip, "--only-binary", ":all:", f"{server.package}=={target.version}", *server.pins],
    ]
