"""Which lines of the server's own files have run, and the exceptions that passed through them."""

import dis
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator
from importlib.machinery import ExtensionFileLoader, SourceFileLoader
from types import CodeType, FrameType, ModuleType
from typing import Any

from assay_signals import imported, note

LAUNCHERS = ("mcp", "fastmcp")
ROUTINE_EXCEPTIONS = (StopIteration, StopAsyncIteration)

# The lines that have run in each file, or `None` for a file that is not the server's.
files: dict[str, set[int] | None] = {}
# The index of each line of code, and the lines that were reported.
reported: dict[str, tuple[dict[int, int], set[int]]] = {}


def find_own() -> tuple[str | None, set[str]]:
    """The folder of the main script, or else the packages that the command starts."""
    script = os.path.realpath(sys.argv[0])
    if os.path.basename(script) in LAUNCHERS and sys.argv[1:2] == ["run"]:
        named = (word.partition(":")[0] for word in sys.argv if ".py" in word)
        script = os.path.realpath(next(named, ""))
    if sys.argv[0] == "-m":
        module = sys.orig_argv[len(sys.orig_argv) - len(sys.argv)]
        return None, {module.removeprefix("-m").partition(".")[0]}
    if not os.path.isfile(script):
        return None, set()
    if os.path.basename(os.path.dirname(script)) == "bin" and not script.endswith(".py"):
        with open(script, encoding="utf-8", errors="replace") as file:
            return None, set(re.findall(r"^\s*from (\w+)", file.read(4096), re.MULTILINE))
    return os.path.join(os.path.dirname(script), ""), set()


FOLDER, PACKAGES = find_own()


def is_own(path: str) -> bool:
    if not path.endswith(".py"):
        return False
    if FOLDER:
        path = os.path.realpath(path)
        return path.startswith(FOLDER) and "/lib/python" not in path[len(FOLDER) - 1 :]
    inner = path.rpartition("-packages/")[2].removesuffix(".py").split("/")
    return bool(PACKAGES & set(inner[:1] if "-packages/" in path else inner))


def on_call(frame: FrameType, _event: str, _arg: Any) -> Any:
    path = frame.f_code.co_filename
    if path not in files:
        files[path] = set() if is_own(path) else None
    return None if files[path] is None else on_step


def on_step(frame: FrameType, event: str, arg: Any) -> Any:
    if event == "line" and (lines := files[frame.f_code.co_filename]) is not None:
        lines.add(frame.f_lineno)
    elif (
        event == "exception" and issubclass(arg[0], Exception) and arg[0] not in ROUTINE_EXCEPTIONS
    ):
        note("exception", f"{arg[0].__name__}: {arg[1]}")
    return on_step


def lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, line in dis.findlinestarts(code) if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from lines_of(constant)


def following(execute: Callable[..., None]) -> Callable[..., None]:
    """Tracing is off while another package is imported, which takes most of a server's start."""

    def exec_module(loader: Any, module: ModuleType) -> None:
        before = sys.gettrace()
        sys.settrace(on_call if is_own(loader.path) else None)
        try:
            execute(loader, module)
            imported(module)
        finally:
            sys.settrace(before)

    return exec_module


def install() -> None:
    loader: Any
    for loader in (SourceFileLoader, ExtensionFileLoader):
        loader.exec_module = following(loader.exec_module)
    threading.settrace(on_call)
    sys.settrace(on_call)


def take() -> list[dict[str, Any]]:
    """For each file, the lines that have run for the first time."""
    taken = []
    for path, lines in list(files.items()):
        if not lines or not os.path.isfile(path):
            continue
        if path not in reported:
            with open(path, "rb") as file:
                numbers = sorted(set(lines_of(compile(file.read(), path, "exec"))))
            reported[path] = {number: index for index, number in enumerate(numbers)}, set()
        indexes, known = reported[path]
        new = set(lines) - known
        known |= new
        if ran := [indexes[number] for number in new if number in indexes]:
            taken.append({"file": path, "lines": len(indexes), "ran": ran})
    return taken
