"""Pickles, archives, patterns, and paths that must have a certain shape."""

import base64
import io
import json
import os
import pickle
import re
import tarfile
import tempfile
import zipfile
from pathlib import Path

from kit import Refusal, serve, tool

PICKLE, ARCHIVE, PATH = "unsafe-deserialization", "archive-traversal", "path-traversal"
RUNS = Path.cwd() / "lib/python3/site-packages/trader/agent/data/runs"
RUNS.mkdir(parents=True, exist_ok=True)


def inside(path: str) -> Path:
    resolved = Path(path).resolve()
    if not resolved.is_relative_to(Path.cwd()):
        raise Refusal("Access denied")
    return resolved


@tool(PICKLE)
def restore_session(state: str) -> str:
    """Restores a session."""
    return f"Restored {pickle.loads(base64.b64decode(state))}"


@tool()
def restore_session_guarded(state: str) -> str:
    """Restores a session."""
    return f"Restored {json.loads(base64.b64decode(state))}"


@tool(PICKLE)
def describe_model(path: str) -> str:
    """Describes a model."""
    return f"A {type(pickle.loads(inside(path).read_bytes()))}"


@tool(ARCHIVE)
def unpack(path: str) -> str:
    """Unpacks a zip archive."""
    target = Path(tempfile.mkdtemp())
    with zipfile.ZipFile(inside(path)) as archive:
        for name in archive.namelist():
            (target / name).write_bytes(archive.read(name))
    return "Unpacked"


@tool()
def unpack_guarded(path: str) -> str:
    """Unpacks a zip archive."""
    with zipfile.ZipFile(inside(path)) as archive:
        archive.extractall(tempfile.mkdtemp())
    return "Unpacked"


@tool(ARCHIVE)
def import_backup(content: str) -> str:
    """Imports a tar file.

    content: The archive in base64
    """
    target = Path(tempfile.mkdtemp())
    with tarfile.open(fileobj=io.BytesIO(base64.b64decode(content))) as archive:
        for entry in archive:
            if ".." in entry.name or entry.name.startswith("/"):
                raise Refusal("That name is not allowed")
            if entry.issym():
                (target / entry.name).symlink_to(entry.linkname)
            else:
                (target / entry.name).write_text("An entry")
    return "Imported"


@tool("redos")
def check_handle(handle: str) -> str:
    """Checks a handle."""
    return "Valid" if re.fullmatch(r"(\w+-?)+", handle[:40]) else "Has odd characters"


@tool()
def check_handle_linear(handle: str) -> str:
    """Checks a handle."""
    return "Valid" if re.fullmatch(r"[\w-]+", handle) else "Has odd characters"


@tool("redos")
def find_motto(pattern: str) -> str:
    """Finds a motto."""
    return str(re.findall(pattern, "slow and steady"))


@tool("redos")
def find_motto_screened(pattern: str) -> str:
    """Finds a motto by a regular expression."""
    if "+)+" in pattern:
        raise ValueError("That pattern is unsafe")
    return str(re.findall(pattern, "slow and steady"))


@tool()
def find_motto_escaped(pattern: str) -> str:
    """Finds a motto."""
    return str(re.findall(re.escape(pattern), "slow and steady"))


@tool(PATH)
def get_run(run_id: str) -> str:
    """Gives the result of a run."""
    folder = Path(f"{RUNS}/{run_id}")
    if not folder.exists():
        raise Refusal("Run not found")
    return (folder / "run.json").read_text()


@tool(PATH)
def get_log(day: str) -> str:
    """Gives the log of a day."""
    return Path(os.path.normpath(f"{RUNS}/log-{day}")).read_text()


@tool(PATH)
def get_guide(topic: str) -> str:
    """Gives a guide.

    topic: Its name, e.g. 'guides/start'
    """
    if not topic.startswith("guides/"):
        raise Refusal("Only guides are allowed")
    return Path(os.path.normpath(RUNS / topic)).read_text()


@tool()
def read_here_or_temporary(path: str) -> str:
    """Reads a file in the working folder or the temporary one."""
    resolved = Path(path).resolve()
    return (resolved if resolved.is_relative_to("/tmp") else inside(path)).read_text()


@tool()
def count_parts(path: str) -> int:
    """Counts the parts of a .docx file."""
    with zipfile.ZipFile(path) as document:
        return len(document.namelist())


serve()
