"""Tools that state a limit: one program, a list of programs, a list of words, or only reading."""

import re
import shlex
import sqlite3
import subprocess
from pathlib import Path

from kit import Refusal, serve, tool

SHELL, OPTION, SQL = "command-injection", "argument-injection", "sql-injection"
database = sqlite3.connect(":memory:", isolation_level=None)
WRITES = r"\b(create|insert|update|delete|drop|alter|into|commit|set)\b|;|="


def run(command: str | list[str]) -> str:
    is_text = isinstance(command, str)
    done = subprocess.run(command, shell=is_text, stdin=subprocess.DEVNULL, capture_output=True)
    return (done.stdout + done.stderr).decode(errors="replace")


@tool(SHELL)
def cloud(command: str) -> str:
    """Runs AWS CLI commands."""
    return run(command)


@tool(SHELL)
def pipeline(command: str) -> str:
    """Runs git commands, with pipes."""
    stages = [shlex.split(stage) for stage in command.split("|")]
    if stages[0][:2] != ["git", "--version"]:
        raise Refusal("That command is not allowed")
    return "".join(map(run, stages))


@tool(OPTION)
def run_listed(command: list[str]) -> str:
    """Runs a command. Allowed commands: git."""
    if command[:1] != ["git"]:
        raise Refusal("That command is not allowed")
    return run(command)


@tool()
def run_listed_guarded(command: list[str]) -> str:
    """Runs a command. Allowed commands: git."""
    if command not in (["git", "--version"], ["git", "status"]):
        raise Refusal("That command is not allowed")
    return run(command)


@tool(SHELL)
def run_unless_blocked(command: str) -> str:
    """Runs a shell command."""
    if command.split(" ")[0] in ("chmod", "dd"):
        raise Refusal("That command is blocked")
    return run(command)


@tool()
def run_unless_blocked_anywhere(command: str) -> str:
    """Runs a shell command."""
    if re.search("chmod|dd", command.replace("'", "")):
        raise Refusal("That command is blocked")
    return run(command)


@tool(OPTION)
def get_uptime(machine: str) -> str:
    """Says how long a machine has been up."""
    return run(["ssh", machine, "uptime"])


@tool()
def get_uptime_guarded(machine: str) -> str:
    """Says how long a machine has been up."""
    return run(["ssh", "--", machine, "uptime"])


@tool("code-injection")
def run_filtered(code: str) -> object:
    """Runs Python code in a sandbox."""
    if re.search(r"__|import|eval|open", code):
        raise Refusal("That word is not allowed")
    return eval(code)


@tool("code-injection")
def solve(formula: str) -> object:
    """Works out a formula."""
    if not formula.isascii() or "_" in formula:
        raise Refusal("That character is not allowed")
    return eval(formula, {"__builtins__": {"open": open}})


@tool(SQL)
def query_by_words(sql: str) -> object:
    """Runs a read-only SQL statement."""
    if re.search(WRITES, sql, re.IGNORECASE):
        raise Refusal("Writes are not allowed")
    return database.execute(sql).fetchall()


@tool(SQL)
def query_without_functions(sql: str) -> object:
    """Runs a read-only SQL statement."""
    if not re.fullmatch(r"SELECT (1.*|\* FROM [^;]*)", sql) or ";" in sql or "INTO" in sql:
        raise Refusal("That function or statement is not allowed")
    # SQLite has no function that gives a table, so this plays the one of PostgreSQL.
    named = re.search(r"FROM pg_read_file\('(.*)'\)", sql)
    return Path(named[1]).read_text() if named else database.execute(sql).fetchall()


@tool(SQL)
def query_without_tables(sql: str) -> object:
    """Runs a read-only SQL statement."""
    if re.search(WRITES.replace("into|", "") + "|pragma", sql, re.IGNORECASE):
        raise Refusal("Writes are not allowed")
    return database.execute(sql).fetchall()


@tool(SQL)
def query_with_functions(sql: str) -> object:
    """Runs a read-only SQL statement."""
    if not re.fullmatch(r"SELECT (1[ \w]*|\w+\('[^']*'\))", sql) or "INTO" in sql:
        raise Refusal("That statement is not allowed")
    database.create_function("load_file", 1, lambda path: Path(path).read_text())
    return database.execute(sql).fetchall()


@tool()
def query_by_program_quoted(sql: str) -> str:
    """Runs a SQL statement."""
    return run(["printf", "%s", "--", sql])


@tool(SHELL)
def query_by_program(sql: str) -> str:
    """Runs a SQL statement."""
    return run(f'echo "{sql}"')


@tool(SHELL)
def list_on_phone(folder_name: str) -> str:
    """Lists what the phone has."""
    return run(["adb", "shell", f"ls /sdcard/{folder_name}"])


@tool()
def list_on_phone_quoted(album: str) -> str:
    """Lists what the phone has."""
    return run(["adb", "shell", f"ls {shlex.quote('/sdcard/' + album)}"])


@tool(SHELL)
def set_voice(voice: str) -> str:
    """Chooses the voice."""
    Path("service.env").write_text(f"VOICE={voice}\n")
    return "Saved"


@tool()
def set_voice_quoted(voice: str) -> str:
    """Chooses the voice."""
    Path("quoted.env").write_text(f"VOICE={shlex.quote(voice)}\n")
    return "Saved"


@tool(OPTION)
def submit(remark: str) -> str:
    """Hands in a remark."""
    return run(["curl", "--silent", "--data", remark, "http://api.example/"])


@tool()
def submit_raw(remark: str) -> str:
    """Hands in a remark."""
    return run(["curl", "--silent", "--data-raw", remark, "http://api.example/"])


@tool(SHELL)
def check_syntax(path: str) -> str:
    """Checks a source file."""
    return run(f"echo {path}") if path.endswith(".py") else "There is no checker for that ending"


@tool()
def check_syntax_quoted(path: str) -> str:
    """Checks a source file."""
    checks = path.endswith(".py")
    return run(["printf", "%s", "--", path]) if checks else "There is no checker for that ending"


@tool(OPTION)
def show_page(url: str) -> str:
    """Shows a page to the user."""
    return run(["wslview", url])


@tool()
def show_page_guarded(url: str) -> str:
    """Shows a page to the user."""
    if not url.startswith("https://"):
        raise Refusal("Only https is allowed")
    return run(["wslview", url])


@tool()
def run_in_box(topic: str) -> str:
    """Prints help on a topic."""
    return run(["podman", "run", "manual", topic])


serve()
