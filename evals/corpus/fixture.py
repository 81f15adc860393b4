"""The folder, settings and database that a server is started with."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from .manifest import CorpusError, Server

BACKEND_PORT = 18080
NOBODY = 65534


@dataclass
class Fixture:
    """A server's start, with the placeholders filled in."""

    workdir: Path
    args: list[str]
    env: dict[str, str]
    database: str | None


def fill(text: str, values: dict[str, str]) -> str:
    for name, value in values.items():
        text = text.replace(f"{{{name}}}", value)
    return text


def unprivileged() -> int | None:
    """The user to run as: nobody in place of root, else whoever we are."""
    return NOBODY if os.geteuid() == 0 else None


def make_repository(folder: Path) -> None:
    git = ["git", "-C", str(folder), "-c", "user.name=user", "-c", "user.email=user@example.com"]
    for words in (["init", "-qb", "main"], ["add", "-A"], ["commit", "-qm", "first"]):
        subprocess.run([*git, *words], check=True)


@contextmanager
def fixture(server: Server, scratch: Path) -> Iterator[Fixture]:
    for program in server.needs:
        if not shutil.which(program):
            raise CorpusError(f"{server.package} needs {program}: install it")
    workdir = scratch / "work"
    workdir.mkdir()
    values = {"workdir": str(workdir), "backend": f"http://127.0.0.1:{BACKEND_PORT}"}
    if "files" in server.setup:
        (workdir / "readme.txt").write_text("hello\n")
    for name, text in server.write.items():
        path = workdir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(fill(text, values))
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    if "repository" in server.setup:
        make_repository(workdir)
    with ExitStack() as stack:
        if server.postgres:
            values["postgres"] = stack.enter_context(_postgres())
        args = [fill(arg, values) for arg in server.args]
        env = {name: fill(value, values) for name, value in server.env.items()}
        yield Fixture(workdir, args, env, values.get("postgres"))


@contextmanager
def _postgres() -> Iterator[str]:
    """An empty, throw-away database on loopback. Yields its address."""
    on_path = shutil.which("initdb")
    found = [Path(on_path)] if on_path else sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    if not found:
        raise CorpusError("one server needs PostgreSQL: install it, or put initdb on PATH")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    user = unprivileged()
    with tempfile.TemporaryDirectory() as data:
        if user:
            os.chown(data, user, user)

        def run(program: str, *words: str) -> None:
            command = [str(found[-1].with_name(program)), "-D", data, *words]
            subprocess.run(command, user=user, cwd=data, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "--username=postgres", "--auth=trust", "--no-sync", "--no-locale")
        run("pg_ctl", "start", "-w", "-l", f"{data}/log", "-o", f"-h 127.0.0.1 -p {port} -k {data}")
        try:
            yield f"127.0.0.1:{port}"
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
