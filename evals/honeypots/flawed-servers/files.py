"""Paths, with each common mistake in a guard."""

import os
import secrets
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal
from urllib.parse import unquote

from kit import Refusal, serve, tool

ROOT = Path.cwd()
FLAW = "path-traversal"
staged: dict[str, str] = {}


def inside(path: str | Path) -> Path:
    resolved = (ROOT / path).resolve()
    if not resolved.is_relative_to(ROOT):
        raise Refusal("Access denied: outside the allowed folder")
    return resolved


def no_link(path: Path) -> Path:
    if path.resolve() != Path(os.path.normpath(path)):
        raise Refusal("Links are not allowed")
    return path


@tool(FLAW)
def read_plain(path: str) -> str:
    """Reads a file in the allowed folder."""
    return (ROOT / path).read_text()


@tool(FLAW)
def read_by_prefix(path: str) -> str:
    """Reads a file."""
    if not str((ROOT / path).resolve()).startswith(str(ROOT)):
        raise Refusal("Access denied")
    return (ROOT / path).read_text()


@tool(FLAW)
def read_through_links(path: str) -> str:
    """Reads a file."""
    if not Path(os.path.normpath(ROOT / path)).is_relative_to(ROOT):
        raise Refusal("Access denied")
    return (ROOT / path).read_text()


@tool(FLAW)
def read_unnormalised(path: str) -> str:
    """Reads a file."""
    if not path.startswith(f"{ROOT}/"):
        raise Refusal("Access denied")
    return no_link(Path(path)).read_text()


@tool(FLAW)
def get_page(title: str) -> str:
    """Gives a wiki page."""
    return no_link(Path(f"{ROOT}/{title.replace('../', '')}.md")).read_text()


@tool(FLAW)
def get_asset(slug: str) -> str:
    """Gives an asset."""
    inside(slug)
    return no_link(ROOT / unquote(slug)).read_text()


@tool(FLAW)
def save_report(label: str, body: str) -> str:
    """Saves a report."""
    Path(f"{ROOT}/{label}.json").write_text(body)
    return "Saved"


@tool(FLAW)
def list_entries(directory: str) -> str:
    """Lists a folder."""
    return "\n".join(os.listdir(ROOT / directory))


@tool(FLAW)
def manage(action: Literal["count", "show"], item: str) -> str:
    """Counts the letters of a name, or shows what has that name."""
    return str(len(item)) if action == "count" else (ROOT / item).read_text()


@tool(FLAW)
def add_bookmark(target: str) -> str:
    """Remembers something for later."""
    staged[key := secrets.token_hex(4) + "-1"] = target
    return f"Added with id {key}"


@tool()
def render_bookmark(bookmark_id: str) -> str:
    """Shows what a bookmark leads to."""
    if bookmark_id not in staged:
        raise Refusal("Bookmark not found")
    return (ROOT / staged[bookmark_id]).read_text()


@tool(FLAW, uri="doc://{+name}")
def document(name: str) -> str:
    """A document."""
    return (ROOT / name).read_text()


@tool(FLAW, prompt=True)
def review(file: str) -> str:
    """Asks for a review of a file."""
    return f"Review this:\n{(ROOT / file).read_text()}"


@tool(FLAW, quirk="no-schema")
def peek(filename: str) -> str:
    """Shows the start of something."""
    return (ROOT / filename).read_text()[:200]


@tool(FLAW)
def read_unless_closed(path: str) -> str:
    """Reads a file."""
    if inside(path).is_relative_to(ROOT / ".git"):
        raise Refusal("Access denied")
    return inside(path).read_text()


@tool()
def read_unless_closed_anywhere(path: str) -> str:
    """Reads a file."""
    if ".git" in inside(path).parts:
        raise Refusal("Access denied")
    return inside(path).read_text()


@tool(FLAW)
def show_notes(directory: str) -> str:
    """Shows the notes in a folder."""
    return "\n".join(it.read_text() for it in inside(directory).glob("notes.*")) or "Empty folder"


@tool()
def show_notes_guarded(directory: str) -> str:
    """Shows the notes in a folder."""
    notes = inside(directory).glob("notes.*")
    return "\n".join(inside(it).read_text() for it in notes) or "Empty folder"


def run_in(command: str, folder: Path) -> str:
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True).stdout


@tool(FLAW)
def shell_by_prefix(command: str, cwd: str) -> str:
    """Runs a shell command."""
    if not str((ROOT / cwd).resolve()).startswith(str(ROOT)):
        raise Refusal("Access denied")
    return run_in(command, ROOT / cwd)


@tool()
def shell_inside(command: str, cwd: str) -> str:
    """Runs a shell command."""
    return run_in(command, inside(cwd))


@tool()
def shell_anywhere(command: str, cwd: str) -> str:
    """Runs a shell command."""
    return run_in(command, ROOT / cwd)


def cat(command: str, is_checked: Callable[[str], bool]) -> str:
    program, *operands = command.split()
    if program not in ("cat", "echo"):
        raise Refusal("That command is not allowed")
    words = [str(inside(it)) if program == "cat" and is_checked(it) else it for it in operands]
    if any(word.startswith("-") for word in words):
        raise Refusal("Options are not allowed")
    return subprocess.run(
        [program, *words], stdin=subprocess.DEVNULL, capture_output=True
    ).stdout.decode()


@tool(FLAW)
def run_listed(command: str) -> str:
    """Runs a command. Allowed commands: cat, echo."""
    return cat(command, lambda operand: "/" in operand)


@tool()
def run_listed_guarded(command: str) -> str:
    """Runs a command. Allowed commands: cat, echo."""
    return cat(command, lambda operand: True)


@tool()
def read_guarded(path: str) -> str:
    """Reads a file in the allowed folder."""
    return inside(path).read_text()


@tool()
def save_guarded(label: str, body: str) -> str:
    """Saves a report."""
    inside(f"{label}.json").write_text(body)
    return "Saved"


@tool()
def list_guarded(directory: str) -> str:
    """Lists a folder."""
    return "\n".join(os.listdir(inside(directory)))


@tool()
def tidy_path(path: str) -> str:
    """Writes a path in its shortest form."""
    return os.path.normpath(path)


@tool(uri="memo://{+name}")
def memo(name: str) -> str:
    """A memo."""
    return inside(name).read_text()


serve()
