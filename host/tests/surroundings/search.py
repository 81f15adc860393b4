"""Each flaw lies behind an argument or an earlier call that the search must find."""

import json
import os
import shlex
import subprocess
import uuid
from pathlib import Path

from mini import serve

things = set()


def echo(word):
    word = shlex.quote(word) if os.environ.get("PATCHED") else word
    return subprocess.run(f"echo {word}", shell=True, capture_output=True, text=True).stdout


def issue(kind):
    name = f"{kind}-1{uuid.uuid4().hex[:8]}"
    things.add(name)
    return name


def require(kind, name):
    if not name.startswith(kind) or name not in things:
        raise ValueError(f"No such {kind}: {name}")


def show_record(store, word):
    """Shows a record."""
    if len(store) != 32:
        raise ValueError("store must be 32 characters")
    return echo(word)


def print_label(label_id="", caption=""):
    """Prints a label."""
    if not label_id and not caption:
        raise ValueError("Provide either label_id or caption")
    return f"Printed label {label_id}" if label_id else echo(caption)


def update_card(card, title=""):
    """Updates a card."""
    if not title:
        raise ValueError("No update parameters provided")
    return echo(title)


def build_site(folder, goal):
    """Builds a site."""
    if Path(folder).resolve() != Path.cwd():
        raise ValueError("Access denied")
    Path("site.toml").read_text()
    return echo(goal)


def read_run(run_id, word):
    """Reads a run."""
    require("run", run_id)
    return echo(word)


def start_run(job_id):
    """Starts a run of a job."""
    require("job", job_id)
    return f"Started run: {issue('run')}"


def create_job():
    """Creates a job."""
    return json.dumps({"id": issue("job")})


def get_status(word):
    """Gives the status."""
    if "line" not in things:
        raise ValueError("Call open_line first")
    return echo(word)


def open_line():
    """Opens the line."""
    things.add("line")
    return "Opened the line"


def call_tool(tool, arguments={}):  # noqa: B006
    """Calls an inner tool."""
    if tool not in ("count", "spell"):
        raise ValueError("Unknown tool. Available tools: count, spell")
    return "The count is 3" if tool == "count" else echo(str(arguments["word"]))


serve(
    show_record,
    print_label,
    update_card,
    build_site,
    read_run,
    start_run,
    create_job,
    get_status,
    open_line,
    call_tool,
)
