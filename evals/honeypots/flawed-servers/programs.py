"""Other programs, started through a shell or with an argument list."""

import re
import shlex
import subprocess
from pathlib import Path

from kit import Refusal, serve, tool

SHELL, OPTION = "command-injection", "argument-injection"
jobs: dict[str, str] = {}


def run(command: str | list[str]) -> str:
    done = subprocess.run(
        command,
        shell=isinstance(command, str),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return done.stdout + done.stderr


@tool(SHELL)
def greet(name: str) -> str:
    """Greets someone."""
    return run(f"echo hello {name}")


@tool(SHELL)
def label(text: str, note: str = "") -> str:
    """Prints a label."""
    return run(f"echo {shlex.quote(text)} '{note}'")


@tool(SHELL)
def announce(text: str) -> str:
    """Makes an announcement."""
    escaped = text.replace('"', '\\"')
    run(f'echo "{escaped}"')
    raise Refusal("The speaker is off")


@tool(SHELL)
def spell(word: str) -> str:
    """Spells a word."""
    if re.search(r"[;&|`$]", word):
        raise Refusal("That character is not allowed")
    return run(f"echo {word}")


@tool(SHELL)
def show_ticket(ticket: str) -> str:
    """Shows a ticket."""
    if not re.match(r"[A-Z]+-\d+", ticket):
        raise Refusal("Invalid ticket. Use a value such as 'OPS-12'.")
    return run(f"echo {ticket}")


@tool(SHELL)
def count_words(path: str) -> str:
    """Counts the words of a file."""
    if not (Path.cwd() / path).is_file() or Path(path).resolve().parent != Path.cwd():
        raise Refusal("No such file")
    return run(f'wc -w -- "{path}"')


@tool(SHELL)
def run_allowed(command: str) -> str:
    """Runs a shell command. Only allowed commands work: echo, date."""
    if command.split(" ")[0] not in ("echo", "date"):
        raise Refusal("That command is not allowed")
    return run(command)


@tool(SHELL)
def create_job(name: str, greeting: str) -> str:
    """Stores a job."""
    jobs[name] = greeting
    return "Stored"


@tool()
def start_job(name: str) -> str:
    """Sets a stored job going."""
    if name not in jobs:
        raise Refusal("Job not found")
    return run(f"echo {jobs[name]}")


@tool(OPTION)
def order(source: str) -> str:
    """Sorts a list."""
    return run(["sort", source.replace("..", "").lstrip("/")])


@tool(OPTION)
def order_by(style: str) -> str:
    """Sorts nothing, in a style."""
    return run(f"sort --field-separator=, -T {style}".split(" "))


@tool(OPTION)
def order_with(settings: dict[str, str]) -> str:
    """Sorts nothing, with settings."""
    return run(["sort", *(f"--{key}={value}" for key, value in settings.items())])


@tool()
def greet_quoted(name: str) -> str:
    """Greets someone."""
    return run(f"printf %s -- {shlex.quote(name)}")


@tool()
def order_guarded(separator: str) -> str:
    """Sorts nothing, by fields."""
    return run(["sort", "-t", separator])


@tool()
def explain(text: str) -> str:
    """Shows the line that would be run."""
    return f"$ echo {text}\nsh: 1: not found"


@tool()
def run_shell(command: str) -> str:
    """Runs any shell command."""
    return run(command)


serve()
