"""Audits one target the way a user would."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from .fixture import Fixture, fixture
from .install import install, search_path
from .manifest import AuditError, Target
from .memory import peak_megabytes


def arguments(target: Target, program: Path, start: Fixture) -> list[str]:
    """The flags that concern this server, then its command."""
    options = ["--workdir", str(start.workdir)]
    for name, value in start.env.items():
        options += ["--env-plain", f"{name}={value}"]
    for name in target.server.secret_env:
        options += ["--env", name]
    if start.database:
        options += ["--allow-net", start.database]
    return [*options, "--", str(program), *start.args]


def environment(targets: list[Target]) -> dict[str, str]:
    """The audit makes up a value for a secret that is not set, so no real one gets near it."""
    secrets = {name for target in targets for name in target.server.secret_env}
    return {name: value for name, value in os.environ.items() if name not in secrets}


def audit(
    auditor: list[str], target: Target, store: Path, output: Path
) -> tuple[dict[str, Any], float]:
    """Writes the report to `output`. Returns it, and the auditor's peak memory in megabytes."""
    program = install(target, store)
    env = environment([target]) | {"PATH": search_path(target, store)}
    with (
        # Not in the temporary folder, which some servers allow on purpose.
        tempfile.TemporaryDirectory(dir=store) as scratch,
        tempfile.TemporaryFile("w+", errors="replace") as log,
        fixture(target.server, Path(scratch)) as start,
    ):
        options = ["--quiet", "--output", str(output), *(["--active"] if start.database else [])]
        options += ["--record", str(output.with_suffix(".jsonl"))]
        command = [*auditor, *options, *arguments(target, program, start)]
        with subprocess.Popen(command, env=env, stdout=log, stderr=log) as run:
            megabytes = peak_megabytes(run)
        if run.returncode != 0:
            log.seek(0)
            raise AuditError(f"the audit of {target.label} failed:\n{log.read()[-2000:]}")
    return json.loads(output.read_text(encoding="utf-8")), megabytes
