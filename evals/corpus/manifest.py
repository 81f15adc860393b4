"""The servers of the corpus and the right answers, read from the TOML files beside this one."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

VERSION = 1
HERE = Path(__file__).parent
SETS = [path.stem for path in sorted(HERE.glob("*.toml"), key=lambda path: path.stem)]


class CorpusError(Exception):
    """Something that stops a measurement. The message says what to do about it."""


class AuditError(CorpusError):
    """The auditor gave no report."""


@dataclass(frozen=True)
class Server:
    """How a user would install and start a package."""

    ecosystem: str
    package: str
    bin: str
    healthy: str | None = None
    runtime: str | None = None
    pins: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    install_flags: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    secret_env: list[str] = field(default_factory=list)
    setup: list[str] = field(default_factory=list)
    write: dict[str, str] = field(default_factory=dict)
    needs: list[str] = field(default_factory=list)
    postgres: bool = False
    powerful: list[str] = field(default_factory=list)
    real: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Flaw:
    """A published flaw, and the calls that show it."""

    id: str
    server: str
    vulnerable: str
    check: str
    tool: str | None = None
    parameter: str | None = None
    also_checks: list[str] = field(default_factory=list)
    also_tools: list[str] = field(default_factory=list)
    shows: str = ""
    calls: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    advisory: str | None = None
    patched: str | None = None
    patched_keeps: str | None = None
    patched_refuses: bool = False
    technique: str | None = None
    carry: str | None = None


@dataclass
class Target:
    """One version of a server, and what an audit of it should say."""

    name: str
    server: Server
    version: str
    set: str
    has: list[Flaw] = field(default_factory=list)
    fixes: list[Flaw] = field(default_factory=list)

    @property
    def label(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def healthy(self) -> bool:
        return self.server.healthy is not None


def _read(path: Path) -> list[Target]:
    document = tomllib.loads(path.read_text(encoding="utf-8"))
    if document.get("version") != VERSION:
        raise CorpusError(f"{path} is not of version {VERSION}, the one that this command reads")
    servers = {name: Server(**fields) for name, fields in document["server"].items()}
    targets: dict[tuple[str, str], Target] = {}

    def target(name: str, version: str) -> Target:
        return targets.setdefault((name, version), Target(name, servers[name], version, path.stem))

    for name, server in servers.items():
        if server.healthy:
            target(name, server.healthy)
    for fields in document.get("flaw", []):
        flaw = Flaw(**fields)
        target(flaw.server, flaw.vulnerable).has.append(flaw)
        if flaw.patched:
            target(flaw.server, flaw.patched).fixes.append(flaw)
    return list(targets.values())


def load(selectors: list[str]) -> list[Target]:
    """The targets that any selector names, or all of them if there is none."""
    targets = [target for name in SETS for target in _read(HERE / f"{name}.toml")]
    for selector in selectors:
        if not any(_narrow(target, [selector]) for target in targets):
            raise CorpusError(
                f"nothing is called {selector!r}: give an advisory, a flaw's id, a server's name,"
                f" NAME@VERSION, or a set ({', '.join(SETS)})"
            )
    narrowed = (_narrow(target, selectors) if selectors else target for target in targets)
    return [target for target in narrowed if target]


def _narrow(target: Target, selectors: list[str]) -> Target | None:
    wanted = {selector.lower() for selector in selectors}
    if wanted & {target.name, target.label, target.set}:
        return target

    def named(flaws: list[Flaw]) -> list[Flaw]:
        return [flaw for flaw in flaws if wanted & {flaw.id, (flaw.advisory or flaw.id).lower()}]

    has, fixes = named(target.has), named(target.fixes)
    return replace(target, has=has, fixes=fixes) if has or fixes else None
