"""Becomes pip. Usage: run_pip.py PIP_LOCATION ASIDE_FOLDER ARGUMENT...

pip runs a package's code only by starting another program. With the network and the user's
credentials, the kernel denies it every such start. A hook sees a build coming and sets its source
aside; a build that the hook misses fails.
"""

from __future__ import annotations

import errno
import importlib.util
import json
import os
import platform
import runpy
import shutil
import struct
import sys
from pathlib import Path
from typing import Any

SET_ASIDE = 75
LEFT_OUT = shutil.ignore_patterns(".venv", "node_modules", "__pycache__")
# The kernel's id of each architecture, and its numbers for execve and execveat.
SYSCALLS = {"x86_64": (0xC000003E, 59, 322), "aarch64": (0xC00000B7, 221, 281)}
X32_SYSCALLS = 0x40000000
PR_SET_SECCOMP, PR_SET_NO_NEW_PRIVS, SECCOMP_MODE_FILTER = 22, 38, 2
LOAD, IF_EQUAL, IF_AT_LEAST, RETURN = 0x20, 0x15, 0x35, 0x06
ALLOW, DENY = 0x7FFF0000, 0x00050000 | errno.EPERM
START_EVENTS = ("subprocess.Popen", "os.exec", "os.posix_spawn", "os.spawn", "os.system")


def deny_exec() -> None:
    """Installs a seccomp filter that nothing can lift, and exits unless it is seen to hold."""
    if platform.machine() in SYSCALLS and importlib.util.find_spec("_ctypes"):
        import ctypes

        architecture, execve, execveat = SYSCALLS[platform.machine()]
        # Each step has a code, the steps to skip if true and if false, and an operand.
        steps = [
            (LOAD, 0, 0, 4),
            (IF_EQUAL, 0, 5, architecture),
            (LOAD, 0, 0, 0),
            (IF_AT_LEAST, 3, 0, X32_SYSCALLS),
            (IF_EQUAL, 2, 0, execve),
            (IF_EQUAL, 1, 0, execveat),
            (RETURN, 0, 0, ALLOW),
            (RETURN, 0, 0, DENY),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *it) for it in steps))
        program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
        prctl = ctypes.CDLL(None).prctl
        prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program), 0, 0)
    try:
        os.execv("/dev/null/absent", ["absent"])
    except OSError as error:
        if error.errno != errno.EPERM:
            sys.exit(
                "this Python, without ctypes or seccomp, cannot keep pip from starting a package's "
                "code; install the server in a virtual environment, and audit that"
            )


def hold_back_builds(aside: str) -> None:
    def hook(event: str, details: tuple[Any, ...]) -> None:
        if event == "subprocess.Popen" and details[0] == sys.executable:
            if not aside:
                sys.exit("a build tool would itself have to be built from source")
            shutil.copytree(details[2], Path(aside, "code"), symlinks=True, ignore=LEFT_OUT)
            Path(aside, "needs.json").write_text(json.dumps(build_needs(Path(details[2]))))
            os._exit(SET_ASIDE)
        if event in START_EVENTS:
            raise PermissionError(errno.EPERM, "no program may be started during a download")

    # On musl, pip asks the C library for its version, once, by starting it.
    list(importlib.import_module("pip._vendor.packaging.tags").sys_tags())
    # Other systems have no sandbox, so there the hook stands alone.
    if sys.platform == "linux":
        deny_exec()
    sys.addaudithook(hook)


def build_needs(source: Path) -> list[str]:
    toml = importlib.import_module(
        "tomllib" if sys.version_info >= (3, 11) else "pip._vendor.tomli"
    )
    manifest = source / "pyproject.toml"
    settings = toml.loads(manifest.read_text("utf-8")) if manifest.is_file() else {}
    system = settings.get("build-system", {})
    is_setuptools = system.get("build-backend", "setuptools").startswith("setuptools")
    return [*system.get("requires", []), *(["setuptools", "wheel"] if is_setuptools else [])]


def main(location: str, aside: str, *args: str) -> None:
    sys.path += [str(Path(__file__).parent), location]
    # Only the offline step asks for `wheel`.
    if args[0] != "wheel":
        hold_back_builds(aside)
    # pip drops the execute bit of an entry that has no file type. uv keeps it.
    unpacking: Any = importlib.import_module("pip._internal.utils.unpacking")
    unpacking.zip_item_is_executable = lambda entry: bool(entry.external_attr >> 16 & 0o111)
    if "MCP_ASSAY_UV_RULES" in os.environ:
        importlib.import_module("uv_rules").apply(json.loads(os.environ["MCP_ASSAY_UV_RULES"]))
    version = tuple(map(int, importlib.import_module("pip").__version__.split(".")[:2]))
    has_report = version >= (22, 2)
    sys.argv = ["pip", *(arg for arg in args if has_report or not arg.startswith("--report="))]
    runpy.run_module("pip", run_name="__main__")


if __name__ == "__main__":
    main(*sys.argv[1:])
